"""The FastAPI app: the routes, the authentication middleware and the static files."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

from fastapi import Body, Depends, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles

from doggedly.client.errors import TooLate
from doggedly.model.errors import DoggedlyError, InputError
from doggedly.web import action_routes, change_routes, read_routes, row_routes, start_routes
from doggedly.web.auth import HEALTH, LOGIN, Access, Guard
from doggedly.web.queries import DashboardQueries
from doggedly.web.schemas import PageKey

_STATIC = Path(__file__).with_name("static")
_COOKIE_SECONDS = 30 * 24 * 3600


def make_app(dashboard: DashboardQueries, access: Access) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        reconciling = asyncio.create_task(dashboard.reconcile())
        yield
        reconciling.cancel()
        await dashboard.close()

    # FastAPI's own documentation pages load their scripts from a CDN.
    app = FastAPI(
        title="Doggedly",
        version=version("doggedly"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        openapi_url="/api/openapi.json",
    )
    app.state.dashboard = dashboard
    app.add_middleware(Guard, access=access)
    app.add_exception_handler(DoggedlyError, _refused)
    app.add_exception_handler(RequestValidationError, _malformed)
    for routes in (read_routes, row_routes, change_routes, action_routes, start_routes):
        # The guard checks the token. This only tells OpenAPI of it.
        app.include_router(routes.router, prefix="/api", dependencies=[Depends(HTTPBearer(auto_error=False))])
    app.mount("/static", StaticFiles(directory=_STATIC))

    @app.get(HEALTH)
    async def health() -> dict[str, bool]:
        """Needs no token, and asks neither the store nor Temporal."""
        return {"ok": True}

    @app.post(LOGIN)
    async def login(token: Annotated[str, Body(embed=True)], request: Request, response: Response) -> PageKey:
        """Trades the token for a cookie and a key, which admit a page only together."""
        if not access.admits(token.strip()):
            raise HTTPException(
                401, "That is not this server's token, or the link is used up or over five minutes old."
            )
        secure = request.headers.get("origin", "").startswith("https:")
        response.set_cookie(
            access.cookie_name,
            access.cookie_value,
            _COOKIE_SECONDS,
            path="/api",
            secure=secure,
            httponly=True,
            samesite="strict",
        )
        return PageKey(key=access.page_key)

    @app.post("/api/logout", status_code=204)
    async def logout(response: Response) -> None:
        response.delete_cookie(access.cookie_name, path="/api")

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_STATIC / "index.html")

    return app


def _refused(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, TooLate):
        status = 409
    elif isinstance(error, InputError):
        status = 400
    else:
        status = 503
    return JSONResponse({"detail": str(error)}, status)


def _malformed(request: Request, error: Exception) -> JSONResponse:
    """A 422 without the input, which FastAPI's own answer repeats and which may be a secret."""
    assert isinstance(error, RequestValidationError)
    problems = [f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:5]]
    return JSONResponse({"detail": "; ".join(problems).encode(errors="replace").decode()}, 422)
