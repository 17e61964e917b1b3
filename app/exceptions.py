"""The library's errors as the API gives them, with statuses and shapes, and the service's own."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from tokencount import errors
from tokencount.errors import ConfigError as ConfigError


class RequestError(errors.RequestError):
    """A request that gets no count. `web/errors.py` turns it into a reply."""

    status = 400
    type = "invalid_request_error"
    # The published API gives some errors in the endpoint's own shape and the rest in OpenAI's.
    in_endpoint_shape = False

    def as_json(self) -> dict[str, str]:
        return {"type": self.type, "message": str(self)}


class AuthenticationError(RequestError):
    status = 401
    type = "authentication_error"


class TooLargeError(RequestError, errors.TooLargeError):
    status = 413


class MediaTypeError(RequestError):
    status = 415


class FieldError(RequestError, errors.FieldError):
    status = 422

    def __init__(self, problem: str) -> None:
        super().__init__(f"Failed to deserialize the JSON body into the target type: {problem}")


class UncountableError(RequestError, errors.UncountableError):
    in_endpoint_shape = True


class ModelUnavailableError(RequestError, errors.ModelUnavailableError):
    status = 503
    type = "api_error"
    in_endpoint_shape = True

    def __init__(self, reason: str) -> None:
        super().__init__("token counting is temporarily unavailable for this model")
        self.reason = reason  # For the operator: it names files.


class TryAgainError(RequestError):
    """Nothing is wrong with the request, and it may well be counted in a moment."""

    status = 503
    type = "api_error"
    in_endpoint_shape = True


class ClientGoneError(RequestError):
    status = 499  # As nginx logs it.


class CrashError(Exception):
    """A fault of ours, as its type and the lines where it arose. Its own text may quote the prompt."""

    @classmethod
    def of(cls, error: Exception) -> "CrashError":
        if isinstance(error, cls):
            return error
        where = [f"{frame.filename}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__)]
        return cls(type(error).__name__, where)


WIRE_ERRORS: dict[type[errors.Error], type[RequestError]] = {
    errors.RequestError: RequestError,
    errors.TooLargeError: TooLargeError,
    errors.FieldError: FieldError,
    errors.UncountableError: UncountableError,
    errors.ModelUnavailableError: ModelUnavailableError,
}


@contextmanager
def wire_errors() -> Iterator[None]:
    """Raise the library's errors as ours."""
    try:
        yield
    except errors.Error as error:
        kind = next((each for each in type(error).__mro__ if each in WIRE_ERRORS), None)
        if kind is None or (isinstance(error, RequestError) and kind is not type(error)):
            raise
        ours = WIRE_ERRORS[kind](str(error))
        vars(ours).update(vars(error))
        raise ours from None
