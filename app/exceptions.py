"""The ways a request or a start can fail. `errors.py` turns the first kind into replies."""

import traceback
from typing import Any


class ConfigError(Exception):
    """A setting, catalogue or key file is wrong. The message tells the operator what to change."""


class RequestError(Exception):
    """A request that gets no count. The message is for its sender, and is never logged."""

    status = 400
    type = "invalid_request_error"
    # The published API gives some errors in the endpoint's own shape and the rest in OpenAI's.
    in_endpoint_shape = False
    fails_whole_batch = False

    def as_json(self) -> dict[str, str]:
        return {"type": self.type, "message": str(self)}

    def __reduce__(self) -> tuple[Any, ...]:
        """Unpickling must not call `__init__`, which may build the message from other arguments."""
        return Exception.__new__, (type(self), *self.args), vars(self)


class AuthenticationError(RequestError):
    status = 401
    type = "authentication_error"


class TooLargeError(RequestError):
    status = 413


class MediaTypeError(RequestError):
    status = 415


class FieldError(RequestError):
    status = 422

    def __init__(self, problem: str) -> None:
        super().__init__(f"Failed to deserialize the JSON body into the target type: {problem}")


class UncountableError(RequestError):
    """The request is well formed, but its model is unknown or refuses what it holds."""

    in_endpoint_shape = True


class ModelUnavailableError(RequestError):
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
