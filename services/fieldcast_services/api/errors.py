"""Every refusal has Open-Meteo's shape: `{"error": true, "reason": "..."}`."""

from typing import Literal

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from fieldcast.errors import CorruptObjectError, FieldcastError, InputError, MissingObjectError, NotPublishedError
from fieldcast_services.runtime.logs import log_failure

MAX_REASON = 1000
RETRY_AFTER_S = "10"


class Refusal(BaseModel):
    error: Literal[True]
    reason: str


def refusal(status: int, reason: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"error": True, "reason": reason[:MAX_REASON]}, status, headers)


def outage() -> JSONResponse:
    # The cause names the store's address, which is the operator's business.
    reason = "The store of forecasts cannot be read just now. Try again shortly; the server's log has the cause."
    return refusal(503, reason, {"Retry-After": RETRY_AFTER_S})


def answer_failures(app: FastAPI) -> None:
    @app.exception_handler(FieldcastError)
    async def ours(_: Request, error: FieldcastError) -> JSONResponse:
        if isinstance(error, InputError | NotPublishedError):
            return refusal(400 if isinstance(error, InputError) else 404, str(error))
        if isinstance(error, MissingObjectError):
            return refusal(410, "A file of this forecast is gone from the store, as old maps are; ask for later times.")
        log_failure("request failed", error)
        if isinstance(error, CorruptObjectError):
            return refusal(502, "A file in the store is damaged; the server's log names it.")
        return outage()

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        return refusal(400, "; ".join(f"{fault['loc'][1]}: {fault['msg']}" for fault in error.errors()) + ".")

    @app.exception_handler(HTTPException)
    async def unrouted(_: Request, error: HTTPException) -> JSONResponse:
        return refusal(error.status_code, f"{error.detail}. /docs describes the API.", dict(error.headers or {}))
