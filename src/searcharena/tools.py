"""A tool is a name, typed arguments and a function. This module reads arguments as models write them."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from searcharena.config import explain
from searcharena.errors import Mistake
from searcharena.steps import Step

_SURROGATE = re.compile("[\ud800-\udfff]")


def clean(text: str) -> str:
    """Text that can be encoded: JSON lets lone surrogates in, and UTF-8 can't hold them."""
    try:
        if not text.isascii():
            text.encode()
    except UnicodeEncodeError:
        return _SURROGATE.sub("\ufffd", text)
    return text


def _as_list(value: Any) -> Any:
    if isinstance(value, str) and value.startswith("["):
        try:
            return cleaned(json.loads(value))
        except (ValueError, RecursionError):
            return [value]
    return [] if value is None else value if isinstance(value, list) else [value]


Ids = Annotated[list[str], BeforeValidator(_as_list)]


class Arguments(BaseModel):
    """A tool's arguments. The subclass's docstring is the description that the model reads."""

    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)


@dataclass(frozen=True)
class Tool:
    name: str
    arguments: type[Arguments]
    run: Callable[[Any, Any], Step]
    """Takes the episode and the parsed arguments. Raises Mistake or Fault."""

    def schema(self) -> dict[str, Any]:
        schema = self.arguments.model_json_schema()
        properties = {name: _plain(spec) for name, spec in schema["properties"].items()}
        parameters = {"type": "object", "properties": properties, "required": schema.get("required", [])}
        description = " ".join(schema["description"].split())
        function = {"name": self.name, "description": description, "parameters": parameters}
        return {"type": "function", "function": function}

    def parse(self, raw: Any) -> Arguments:
        try:
            for _ in range(2):  # some models encode the arguments twice
                if isinstance(raw, str):
                    raw = json.loads(raw or "{}")
            if not isinstance(raw, dict):
                raise Mistake(f"The arguments must be a JSON object. {self._usage()}")
            return self.arguments.model_validate(cleaned(raw))
        except ValidationError as error:
            raise Mistake(f"{explain(error)}. {self._usage()}") from None
        except (ValueError, RecursionError):
            raise Mistake(f"The arguments are not valid JSON, or were cut off. {self._usage()}") from None

    def _usage(self) -> str:
        properties = self.schema()["function"]["parameters"]["properties"]
        shape = ", ".join(f'"{name}": <{spec["type"]}>' for name, spec in properties.items())
        return f"Call {self.name} with {{{shape}}}."


def _plain(spec: dict[str, Any]) -> dict[str, Any]:
    """An optional argument as its plain type, which is all that most chat templates can show."""
    spec = {**spec.get("anyOf", [{}])[0], **spec}
    return {key: spec[key] for key in ("type", "items", "enum", "description") if key in spec}


def cleaned(value: Any) -> Any:
    """JSON with clean text throughout, and without its null fields."""
    if isinstance(value, dict):
        return {clean(str(key)): cleaned(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [cleaned(item) for item in value]
    return clean(value) if isinstance(value, str) else value
