"""A tool is a name, typed arguments and a function. This module reads arguments as models write them."""

import ast
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, ValidationError

from searcharena.core.config import explain
from searcharena.core.errors import Mistake
from searcharena.core.json_values import read_arguments, read_json, storable
from searcharena.core.steps import Step

MAX_PYTHON_LIST_CHARS = 100_000


def as_list(value: Any) -> list[Any]:
    """A list, one item, or a list written as JSON or as Python."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "(")):
        for read in (read_json, _python_literal):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                if isinstance(items := read(value.strip()), list | tuple):
                    return list(storable(items, nulls=False))
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple) else [value]


def _python_literal(text: str) -> Any:
    return ast.literal_eval(text) if len(text) <= MAX_PYTHON_LIST_CHARS else None


Ids = Annotated[list[str], BeforeValidator(as_list)]


class Arguments(BaseModel):
    """A tool's arguments. The subclass's docstring is the description that the model reads."""

    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True)


@dataclass(frozen=True)
class Tool:
    name: str
    arguments: type[Arguments]
    run: Callable[[Any, Any], Step]
    """Takes the episode and the parsed arguments. Raises Mistake or Fault."""

    def schema(self) -> dict[str, Any]:
        schema = self.arguments.model_json_schema()
        definitions = schema.get("$defs", {})
        whole = _plain(schema, definitions)
        properties, required = whole.get("properties", {}), whole.get("required", [])
        parameters = {"type": "object", "properties": properties, "required": required}
        description = " ".join(whole.get("description", "").split())
        function = {"name": self.name, "description": description, "parameters": parameters}
        return {"type": "function", "function": function}

    def parse(self, raw: Any) -> Arguments:
        try:
            return self.arguments.model_validate(read_arguments(raw))
        except ValidationError as error:
            raise Mistake(f"{explain(error)}. {self._usage}") from None
        except ValueError as error:
            raise Mistake(f"{error}. {self._usage}") from None

    def note_on(self, raw: Any) -> str:
        """Names the arguments that `parse` passed over, which the model believes to have had an effect."""
        model = self.arguments
        may_take_any = (
            model.model_config.get("extra") == "allow" or model.__pydantic_decorators__.model_validators
        )
        if may_take_any:
            return ""
        given = [name for name in read_arguments(raw) if name not in self._aliases]
        return unknown_arguments_note(self.name, given, list(model.model_fields))

    @cached_property
    def _aliases(self) -> Collection[object]:
        aliases = [field.validation_alias for field in self.arguments.model_fields.values()]
        return [
            name
            for alias in aliases
            for name in (alias.choices if isinstance(alias, AliasChoices) else [alias])
        ]

    @cached_property
    def _usage(self) -> str:
        properties = self.schema()["function"]["parameters"]["properties"]
        shape = ", ".join(f'"{name}": <{spec.get("type", "value")}>' for name, spec in properties.items())
        return f"Call {self.name} with {{{shape}}}."


def unknown_arguments_note(tool: str, given: Iterable[str], known: Sequence[str]) -> str:
    """Empty if all are known."""
    unknown = [repr(name[:20]) for name in given if name not in known]
    if not unknown:
        return ""
    ignored = ", ".join(unknown[:3]) + (", ..." if len(unknown) > 3 else "")
    takes = f"only {', '.join(known)}" if known else "no arguments"
    return f"Ignored {ignored}: {tool} takes {takes}."


def _plain(spec: dict[str, Any], definitions: dict[str, Any], within: tuple[str, ...] = ()) -> dict[str, Any]:
    """A schema as most chat templates can show it: with no references, and optional values by their type.

    `within` lists the definitions that are being written out, since one may refer to itself.
    """
    if reference := spec.get("$ref"):
        if reference in within:
            return {"type": "object"}
        beside = {key: value for key, value in spec.items() if key != "$ref"}
        return _plain(
            {**definitions[reference.rpartition("/")[2]], **beside}, definitions, (*within, reference)
        )

    inner = partial(_plain, definitions=definitions, within=within)
    choices = [inner(choice) for choice in spec.get("anyOf") or spec.get("oneOf", ())]
    choices = [choice for choice in choices if choice.get("type") != "null"]
    plain: dict[str, Any] = {"anyOf": choices} if len(choices) > 1 else dict(*choices)
    if "type" in spec:
        plain["type"] = spec["type"]
    for key in ("items", "additionalProperties"):
        if isinstance(spec.get(key), dict):
            plain[key] = inner(spec[key])
    if "prefixItems" in spec:
        plain["items"] = inner({"anyOf": spec["prefixItems"]})
    if "properties" in spec:
        plain["properties"] = {name: inner(part) for name, part in spec["properties"].items()}
    if "const" in spec:
        plain["enum"] = [spec["const"]]
    return plain | {key: spec[key] for key in ("required", "enum", "description") if key in spec}
