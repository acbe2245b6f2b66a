"""What a member is told of a failure. It never names a path on the server."""

import sys

from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from crossmem.browse.lookup import UnknownIdError
from crossmem.system.errors import CrossmemError, explain
from crossmem.system.files import BusyError
from crossmem.system.limits import TooLargeError
from crossmem.team.members import NameTakenError, UnknownMemberError
from crossmem.team.service import ReadOnlyError, Service

_STATUSES: dict[type[Exception], int] = {
    ReadOnlyError: 403,
    UnknownIdError: 404,
    UnknownMemberError: 404,
    NameTakenError: 409,
    TooLargeError: 413,
}


def response(error: Exception, service: Service) -> JSONResponse:
    problem = of(error, service)
    return JSONResponse({"detail": problem.detail}, problem.status_code, problem.headers)


def of(error: Exception, service: Service) -> HTTPException:
    """Return the status and the message for an error. An unexpected one is only logged."""
    if isinstance(error, HTTPException):
        return error
    if isinstance(error, ValidationError):
        return HTTPException(400, _describe_invalid(error))
    if isinstance(error, BusyError):
        return HTTPException(503, "The service is busy. Try again.", {"Retry-After": "1"})
    if isinstance(error, CrossmemError) and service.folder not in str(error):
        return HTTPException(_STATUSES.get(type(error), 400), str(error))

    print(f"Error: {explain(error, service.state)}", file=sys.stderr)
    return HTTPException(500, "The service failed. Its log says why.")


def _describe_invalid(error: ValidationError) -> str:
    faults = []
    for fault in error.errors():
        location = [str(part) for part in fault["loc"]]
        faults.append(": ".join([*location, fault["msg"]]))
    # The request may have held a lone surrogate, which a response cannot.
    return "; ".join(faults).encode(errors="replace").decode()
