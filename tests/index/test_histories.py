import os
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from comosearch import Index
from tests.support import needs_posix, painting, save

PLACES = st.sampled_from(["a.png", "b.png", "x/a.png", "x/c.png", "x/y/d.png"])


class Library(RuleBasedStateMachine):
    """After any history, an index answers as one made afresh does."""

    @initialize(preset=st.sampled_from(["default", "paper"]))
    def start(self, preset):
        self.scratch = TemporaryDirectory()
        self.photos = Path(self.scratch.name, "photos").resolve()
        save(painting(99, (120, 90)), self.photos / "always.png")
        self.index = Index(Path(self.scratch.name, "index"), preset=preset)

    @rule(place=PLACES, seed=st.integers(0, 4))
    def write(self, place, seed):
        save(painting(seed, (120, 90)), self.photos / place)

    @rule(place=PLACES)
    def spoil(self, place):
        if (self.photos / place).exists():
            (self.photos / place).write_bytes(b"spoilt")

    @rule(place=PLACES)
    def delete(self, place):
        (self.photos / place).unlink(missing_ok=True)

    @rule(origin=PLACES, place=PLACES)
    def move(self, origin, place):
        if (self.photos / origin).exists():
            (self.photos / place).parent.mkdir(parents=True, exist_ok=True)
            (self.photos / origin).replace(self.photos / place)

    @rule(place=PLACES | st.just("x"))
    def remove(self, place):
        self.index.remove(self.photos / place)

    @rule()
    def reopen(self):
        self.index.close()
        self.index = Index(self.index.folder)

    @rule(seed=st.integers(0, 4))
    def refresh_and_compare(self, seed):
        def answers(index):
            skipped, hits = index.add(self.photos).skipped, index.search(painting(seed), 50)
            groups = [[entry.path for entry in group] for group in index.duplicates()]
            return skipped, [(hit.path, hit.score, hit.outline) for hit in hits], groups, len(index)

        with TemporaryDirectory() as folder, Index(folder, preset=self.index.preset) as fresh:
            expected = answers(fresh)
        assert answers(self.index) == expected
        assert len({hit[0] for hit in expected[1]}) == len(expected[1]) == expected[3]

    def teardown(self):
        if hasattr(self, "index"):
            self.refresh_and_compare(0)
            self.index.close()
            self.scratch.cleanup()


TestLibrary = Library.TestCase
TestLibrary.settings = settings(max_examples=20, stateful_step_count=25)


FOLDERS = ["p", "p/x", "p/x/y", "p/z"]
FILES = [f"{folder}/{name}" for folder in (*FOLDERS, "far") for name in ("a.png", "b.gif")]
LINK = "p/z/link"


class Choices(RuleBasedStateMachine):
    """After any history of naming, excluding and removing, a refresh keeps what was asked for."""

    @initialize()
    def start(self):
        self.scratch = TemporaryDirectory()
        self.home = Path(self.scratch.name).resolve()
        for number, name in enumerate(FILES):
            save(painting(number, (40, 30)), self.home / name)
        (self.home / LINK).symlink_to(self.home / "far")
        self.index = Index(self.home / "index", preset="paper")
        self.roots, self.patterns, self.removed = set(), {}, set()

    def is_wanted(self, file, root):
        """The rules as the manual gives them, for a file by its name under p."""
        steps = [str(step) for step in (Path(file), *Path(file).parents)]
        return root in steps and not any(
            step in self.removed or self.is_excluded(step) for step in steps[: steps.index(root)]
        )

    def is_excluded(self, path, patterns=None):
        ruling = (self.patterns if patterns is None else patterns).items()
        above = [own for folder, own in ruling if Path(folder) in Path(path).parents]
        return any(Path(path).match(pattern) for own in above for pattern in own)

    def drop_excluded_roots(self, patterns, but=()):
        self.roots = {
            root
            for root in self.roots
            if root in but
            or not any(self.is_excluded(s, patterns) for s in (root, *Path(root).parents))
        }

    @rule(
        folder=st.sampled_from(FOLDERS),
        exclude=st.none() | st.lists(st.sampled_from(["*.gif", "y", "link"]), max_size=2),
    )
    def name(self, folder, exclude):
        self.index.add(self.home / folder, exclude=exclude)
        self.roots.add(folder)
        if exclude is not None:
            self.patterns[folder] = exclude
            self.drop_excluded_roots({folder: exclude}, but=[folder])
        self.removed = {path for path in self.removed if not Path(path).is_relative_to(folder)}

    @precondition(lambda self: self.roots)
    @rule(pattern=st.sampled_from(["*.gif", "y"]))
    def exclude_everywhere(self, pattern):
        self.index.add(exclude=[pattern])
        self.patterns |= {root: [*self.patterns.get(root, []), pattern] for root in self.roots}
        self.drop_excluded_roots({root: [pattern] for root in self.roots})

    @rule(path=st.sampled_from([*FOLDERS, LINK, "p/x/a.png"]))
    def remove(self, path):
        if path == LINK and not any(self.is_wanted(f"{LINK}/a.png", root) for root in self.roots):
            return
        self.index.remove(self.home / path)
        self.roots = {root for root in self.roots if not Path(root).is_relative_to(path)}
        self.removed.add(path)
        self.patterns = {
            folder: own
            for folder, own in self.patterns.items()
            if any(
                Path(folder).is_relative_to(r) or Path(r).is_relative_to(folder) for r in self.roots
            )
        }

    @rule()
    def refresh(self):
        self.index.add()
        held = {os.path.relpath(entry.path, self.home) for entry in self.index.entries()}
        assert held == {
            file
            for file in FILES
            if any(self.is_wanted(file.replace("far", LINK), root) for root in self.roots)
        }

    def teardown(self):
        if hasattr(self, "index"):
            self.refresh()
            self.index.close()
            self.scratch.cleanup()


TestChoices = needs_posix(Choices.TestCase)
TestChoices.settings = settings(max_examples=60, stateful_step_count=12)
