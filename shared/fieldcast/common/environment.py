"""Settings that come from `FIELDCAST_*` variables: addresses, credentials, and how a deployment runs."""

from typing import Self

from pydantic import ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from fieldcast.errors import InputError


class Environment(BaseSettings):
    """A group of variables with one prefix. An empty variable counts as unset."""

    model_config = SettingsConfigDict(env_prefix="FIELDCAST_", env_ignore_empty=True, frozen=True)

    @classmethod
    def load(cls) -> Self:
        """Read the variables. An error names the variable and never its value, which may be a secret."""
        try:
            return cls()
        except ValidationError as error:
            faults = [
                f"{cls.model_config['env_prefix']}{str(fault['loc'][0]).upper() if fault['loc'] else '*'}: "
                + ("not set" if fault["type"] == "missing" else fault["msg"].removeprefix("Value error, "))
                for fault in error.errors()
            ]
            raise InputError(f"{'; '.join(faults)}. docs/services.md lists the settings.") from None
