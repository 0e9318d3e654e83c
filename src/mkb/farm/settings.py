"""The farm's settings, from MKB_* variables."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, FilePath, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from mkb.errors import MkbError
from mkb.system.home import home

# So many renewals of a lease can be late or lost before it passes.
_PULSES_IN_A_LEASE = 8


class FarmSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="MKB_", env_ignore_empty=True, frozen=True)

    database_url: str = Field(default_factory=lambda: f"sqlite:///{home() / 'farm/farm.db'}")
    broker_url: str | None = None
    ca_file: FilePath | None = None
    device_password: SecretStr | None = Field(default=None, min_length=16)
    metrics_token: SecretStr | None = Field(default=None, min_length=16)
    heartbeat_file: Path | None = None
    lease_seconds: float = Field(default=20, ge=1, le=3600)
    patience_seconds: float = Field(default=3600, gt=0)
    models: Annotated[tuple[str, ...], NoDecode] = ()

    @classmethod
    def load(cls) -> Self:
        try:
            settings = cls()
        except ValidationError as error:
            first = error.errors()[0]
            reason = first["msg"].removeprefix("Value error, ")
            raise MkbError("bad_setting", f"MKB_{str(first['loc'][0]).upper()}: {reason}") from None
        if not settings.broker_url and not settings.embedded_folder:
            raise MkbError("bad_setting", "a farm on PostgreSQL needs a broker; set MKB_BROKER_URL=redis://HOST/0")
        if settings.ca_file and not str(settings.broker_url).startswith("rediss://"):
            raise MkbError("bad_setting", "MKB_CA_FILE asks for TLS, so MKB_BROKER_URL must start with rediss://")
        return settings

    @property
    def database(self) -> URL:
        url = make_url(self.database_url)
        if url.get_backend_name() == "sqlite":
            return url
        tls = {"sslmode": "verify-full", "sslrootcert": str(self.ca_file)} if self.ca_file else {}
        return url.set(drivername="postgresql+psycopg2").update_query_dict(tls)

    @property
    def embedded_folder(self) -> Path | None:
        """The folder of a farm on SQLite, which runs all on one machine. None for a farm on PostgreSQL."""
        url = self.database
        return Path(str(url.database)).absolute().parent if url.get_backend_name() == "sqlite" else None

    @property
    def pulse_seconds(self) -> float:
        return self.lease_seconds / _PULSES_IN_A_LEASE

    @field_validator("database_url")
    @classmethod
    def _check_database(cls, text: str) -> str:
        try:
            url = make_url(text)
        except (ArgumentError, ValueError):
            url = URL.create("unknown")
        if url.get_backend_name() not in ("postgresql", "postgres", "sqlite") or url.database in (None, "", ":memory:"):
            raise ValueError("write it as postgresql://USER:PASSWORD@HOST/DATABASE, or sqlite:///FILE")
        return text

    @field_validator("broker_url")
    @classmethod
    def _check_broker(cls, text: str | None) -> str | None:
        if text and not text.startswith(("redis://", "rediss://")):
            raise ValueError("write it as redis://:PASSWORD@HOST/0, or with rediss:// for TLS")
        return text

    @field_validator("models", mode="before")
    @classmethod
    def _split(cls, names: object) -> object:
        return names.replace(",", " ").split() if isinstance(names, str) else names
