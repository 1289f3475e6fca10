"""The API against its own OpenAPI document."""

import pytest
from fastapi import FastAPI
from hypothesis import given, settings, strategies

from comosearch.web.routes import router
from tests.support import painting
from tests.web.serving import encoded

schemathesis = pytest.importorskip("schemathesis", reason="Schemathesis is not installed")
checks = pytest.importorskip("schemathesis.specs.openapi.checks")

(_app := FastAPI()).include_router(router)
OPERATIONS = [(path, each) for path, some in _app.openapi()["paths"].items() for each in some]
# Wrong input is slow to make, so it goes to the routes that between them have each kind of option.
CASES = [(*operation, schemathesis.GenerationMode.POSITIVE) for operation in OPERATIONS] + [
    (path, "get", schemathesis.GenerationMode.NEGATIVE)
    for path in ("/api/search", "/api/images/{id}/thumbnail", "/api/skipped")
]


@pytest.fixture(scope="module")
def document(server):
    return schemathesis.openapi.from_url(f"{server.url}openapi.json")


@pytest.mark.parametrize(("path", "method", "mode"), CASES)
@settings(max_examples=8)
@given(data=strategies.data())
def test_answers_follow_the_schema(document, path, method, mode, data):
    operation = document[path][method]
    takes_input = operation.query or operation.path_parameters
    case = data.draw(operation.as_strategy(mode) if takes_input else operation.as_strategy())
    # No schema can say that bytes must be a picture, or that a region must lie within one.
    case.call_and_validate(excluded_checks=[checks.positive_data_acceptance])


def test_successful_answers_follow_it_too(server, document):
    """Random input seldom holds a picture or names an image."""
    part = (server.index.parent / "part.png").read_bytes()
    calls = [
        ("POST", "/api/search", {"files": {"image": part}}),
        ("POST", "/api/preview", {"files": {"image": encoded(painting(0))}}),
        ("POST", "/api/descriptor", {"files": {"image": part}}),
        ("GET", "/api/search", {"params": {"keyword": "photo"}}),
        ("GET", "/api/images/{id}", {}),
        ("GET", "/api/images/{id}/descriptor", {}),
        *(("GET", f"/api/{name}", {}) for name in ("duplicates", "status", "folders", "months")),
    ]
    for method, path, options in calls:
        response = server.client.request(method, path.format(id=server.id_of("cat.jpg")), **options)
        assert response.status_code == 200
        response.request.read()
        document[path][method].validate_response(response)
