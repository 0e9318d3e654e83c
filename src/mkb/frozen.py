"""The base class of all our data, and the hash that names content."""

import hashlib
import json
import math
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, PlainSerializer


class Frozen(BaseModel):
    """An immutable model that is unchanged by a round trip through JSON, bytes and infinities included."""

    model_config = ConfigDict(
        frozen=True,
        defer_build=True,
        serialize_by_alias=True,
        validate_by_name=True,
        ser_json_bytes="base64",
        val_json_bytes="base64",
        ser_json_inf_nan="strings",
    )

    def model_dump(self, **options: Any) -> dict[str, Any]:
        """Returns the fields as a dict, in JSON mode with NaN and infinity as strings.

        pydantic would leave them as floats, which JSON cannot hold.
        """
        if options.get("mode") != "json":
            return super().model_dump(**options)
        del options["mode"]
        return dict(json.loads(self.model_dump_json(**options)))

    def __copy__(self) -> Self:
        """Returns a copy without cached properties, which a changed copy would otherwise inherit."""
        copy = super().__copy__()
        for name in copy.__dict__.keys() - type(self).model_fields.keys():
            del copy.__dict__[name]
        return copy


def _spelled_out(value: float) -> int | float | str:
    return value if math.isfinite(value) else json.dumps(value)


# Spells infinity and NaN as strings, since JSON lacks them and a web framework's encoder does not heed our setting.
SPELLED_OUT = PlainSerializer(_spelled_out, when_used="json-unless-none")


def digest(*parts: str | bytes) -> str:
    """Returns a SHA-256 of the parts that tells ("ab", "c") from ("a", "bc")."""
    result = hashlib.sha256()
    for part in parts:
        data = part.encode() if isinstance(part, str) else part
        result.update(len(data).to_bytes(8, "little"))
        result.update(data)
    return result.hexdigest()
