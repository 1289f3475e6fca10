"""The REST API and the page. They need the `web` extra."""

from typing import TYPE_CHECKING

from comosearch.common.lazy import lazy_names

if TYPE_CHECKING:
    from comosearch.web.app import create_app as create_app
    from comosearch.web.guard import Control as Control
    from comosearch.web.server import serve as serve

__all__, __getattr__ = lazy_names(
    {
        "comosearch.web.app": "create_app",
        "comosearch.web.guard": "Control",
        "comosearch.web.server": "serve",
    }
)
