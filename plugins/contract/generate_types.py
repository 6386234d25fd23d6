"""Writes the contract's types for the Python and JavaScript SDKs.

Usage: generate_types.py ROOT

The files go to their usual places below ROOT. ruff, componentize-py and biome must be
on the PATH.
"""

import json
import keyword
import shutil
import subprocess
import sys
import tempfile
import textwrap
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

Schema = dict[str, Any]

WIT = Path(__file__).resolve().parents[2] / "wit"
NOTICE = "The contract's JSON documents. Generated from wit/schemas by `make generate`."
WIDTH = 120
# These names are clear only inside their Rust modules.
RENAMED = {"Server": "DnsServer", "Record": "DnsRecord", "Data": "DnsData"}


@dataclass(frozen=True)
class Field:
    name: str
    type: str
    required: bool
    description: str


class Writer(ABC):
    """Declares each named schema in one language, after the types that it uses."""

    PRIMITIVES: ClassVar[dict[str, str]]
    LIST: ClassVar[str]
    TUPLE: ClassVar[str]
    MAP: ClassVar[str]

    def __init__(self, schemas: dict[str, Schema]) -> None:
        self.schemas = schemas
        self.declarations: dict[str, str] = {}

    @abstractmethod
    def record(self, name: str, description: str, fields: list[Field]) -> str: ...

    @abstractmethod
    def alias(self, name: str, description: str, target: str) -> str: ...

    def write(self) -> str:
        for name, schema in sorted(self.schemas.items()):
            self.declare(name, schema)
        return "\n\n".join(self.declarations.values()) + "\n"

    def declare(self, name: str, schema: Schema) -> str:
        if self.schemas.get(name, schema) is not schema:
            raise ValueError(f"an inline schema would take the name {name}")
        if name not in self.declarations:
            description = schema.get("description", "")
            if is_record(schema):
                text = self.record(name, description, self.fields(name, schema))
            else:
                text = self.alias(name, description, self.type_of(name, schema))
            self.declarations[name] = text
        return name

    def fields(self, owner: str, schema: Schema) -> list[Field]:
        return [
            Field(
                name,
                self.type_of(nested_name(owner, capitalized(name)), field),
                name in schema.get("required", []),
                field.get("description", "") if isinstance(field, dict) else "",
            )
            for name, field in schema["properties"].items()
        ]

    def type_of(self, name: str, schema: Schema | bool) -> str:
        """Returns a type expression. An inline record is declared as `name`."""
        if isinstance(schema, bool):
            return self.PRIMITIVES["any"]
        if "$ref" in schema:
            target = schema["$ref"].removeprefix("#/$defs/")
            target = RENAMED.get(target, target)
            return self.declare(target, self.schemas[target])
        if variants := variants_of(schema):
            constants = [it["const"] for it in variants if "const" in it]
            others = [it for it in variants if "const" not in it]
            parts = [self.literal(constants)] if constants else []
            parts += [self.type_of(name + tag_of(it), it) for it in others]
            return " | ".join(parts)
        if "const" in schema or "enum" in schema:
            return self.literal(schema.get("enum") or [schema["const"]])
        if is_record(schema):
            return self.declare(name, schema)
        match schema.get("type", "any"):
            case list(types):
                return " | ".join(
                    self.type_of(name, {**schema, "type": it}) for it in types
                )
            case "array" if "prefixItems" in schema:
                items = [self.type_of(name, it) for it in schema["prefixItems"]]
                return self.TUPLE.format(", ".join(items))
            case "array":
                return self.LIST.format(self.type_of(name, schema.get("items", True)))
            case "object":
                values = schema.get("additionalProperties", True)
                return self.MAP.format(self.type_of(name, values))
            case primitive:
                return self.PRIMITIVES[primitive]

    @abstractmethod
    def literal(self, values: list[str | int]) -> str: ...


class Python(Writer):
    PRIMITIVES: ClassVar = {
        "any": "Any",
        "null": "None",
        "boolean": "bool",
        "integer": "int",
        "number": "float",
        "string": "str",
    }
    LIST, TUPLE, MAP = "list[{}]", "tuple[{}]", "dict[str, {}]"

    def literal(self, values: list[str | int]) -> str:
        return f"Literal[{', '.join(map(repr, values))}]"

    def record(self, name: str, description: str, fields: list[Field]) -> str:
        types = {
            it.name: it.type if it.required else f"NotRequired[{it.type}]"
            for it in fields
        }
        if any(keyword.iskeyword(it) or not it.isidentifier() for it in types):
            entries = ", ".join(f"{key!r}: {value}" for key, value in types.items())
            return self.alias(name, description, f"TypedDict({name!r}, {{{entries}}})")
        body = self.docstring(description) + "".join(
            f"{it.name}: {types[it.name]}\n{self.docstring(it.description)}"
            for it in fields
        )
        return f"class {name}(TypedDict):\n{textwrap.indent(body, '    ')}"

    def alias(self, name: str, description: str, target: str) -> str:
        return f"{name} = {target}\n{self.docstring(description)}"

    def docstring(self, text: str) -> str:
        lines = wrapped(text.replace("\\", "\\\\"))
        return '"""' + "\n".join(lines) + '"""\n' if lines else ""


class TypeScript(Writer):
    PRIMITIVES: ClassVar = {
        "any": "unknown",
        "null": "null",
        "boolean": "boolean",
        "integer": "number",
        "number": "number",
        "string": "string",
    }
    LIST, TUPLE, MAP = "({})[]", "[{}]", "Record<string, {}>"

    def literal(self, values: list[str | int]) -> str:
        return " | ".join(map(json.dumps, values))

    def record(self, name: str, description: str, fields: list[Field]) -> str:
        body = "".join(
            f"{self.comment(it.description)}"
            f"{json.dumps(it.name)}{'' if it.required else '?'}: {it.type};\n"
            for it in fields
        )
        return f"{self.comment(description)}export interface {name} {{\n{body}}}"

    def alias(self, name: str, description: str, target: str) -> str:
        return f"{self.comment(description)}export type {name} = {target};"

    def comment(self, text: str) -> str:
        lines = wrapped(text.replace("*/", "*\\/"))
        if len(lines) > 1:
            return (
                "/**\n" + "".join(f" * {it}".rstrip() + "\n" for it in lines) + " */\n"
            )
        return f"/** {lines[0]} */\n" if lines else ""


def is_record(schema: Schema) -> bool:
    return "properties" in schema and not variants_of(schema)


def variants_of(schema: Schema) -> list[Schema]:
    """The alternatives of a union, each with the fields that all of them share."""
    variants: list[Schema] = schema.get("oneOf") or schema.get("anyOf") or []
    if "properties" not in schema:
        return variants
    return [
        {
            **it,
            "properties": it["properties"] | schema["properties"],
            "required": it.get("required", []) + schema.get("required", []),
        }
        for it in variants
    ]


def tag_of(variant: Schema) -> str:
    """Names an alternative by its constant field, or else by its first required one."""
    fields = variant.get("properties", {}).values()
    tags = [it["const"] for it in fields if isinstance(it, dict) and "const" in it]
    return capitalized([*tags, *variant.get("required", []), ""][0])


def nested_name(owner: str, field: str) -> str:
    """Names a field's record. An alternative may have that field's name already."""
    return owner + ("Value" if owner.endswith(field) else field)


def capitalized(name: str) -> str:
    return name[:1].upper() + name[1:]


def wrapped(text: str) -> list[str]:
    """Wraps a description, leaving room for its indent and its delimiters."""
    paragraphs = [textwrap.fill(it, WIDTH - 10) for it in text.split("\n\n")]
    return "\n\n".join(paragraphs).splitlines()


def read_schemas() -> dict[str, Schema]:
    """Collects each document and each definition by name. Files repeat definitions."""
    schemas: dict[str, Schema] = {}
    for path in sorted((WIT / "schemas").glob("*.json")):
        document = json.loads(path.read_text(encoding="utf-8"))
        named = [*document.pop("$defs", {}).items(), (document["title"], document)]
        for name, schema in named:
            for root_only in ("$schema", "$comment", "title"):
                schema.pop(root_only, None)
            if schemas.setdefault(RENAMED.get(name, name), schema) != schema:
                raise ValueError(f"{path.name} has another {name} than an earlier file")
    return schemas


def write_formatted(path: Path, source: str, formatter: str) -> None:
    done = subprocess.run(
        formatter.split(), input=source.encode(), stdout=subprocess.PIPE, check=True
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(done.stdout)


def write_python_bindings(folder: Path) -> None:
    """Keeps what mypy and unit tests need. A build generates its own bindings."""
    with tempfile.TemporaryDirectory() as scratch:
        made = Path(scratch, "bindings")
        command = ["componentize-py", "-q", "-d", str(WIT), "-w", "plugin", "bindings"]
        subprocess.run([*command, str(made)], check=True)
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(made / "wit_world", folder / "wit_world")
        shutil.copy(made / "componentize_py_types.py", folder)


def main(root: Path) -> None:
    schemas = read_schemas()
    imports = "from typing import Any, Literal, NotRequired, TypedDict"
    write_formatted(
        root / "plugins/sdk-python/davit/contract.py",
        f'"""{NOTICE}"""\n\n{imports}\n\n{Python(schemas).write()}',
        f"ruff format --isolated --no-cache --line-length={WIDTH} -",
    )
    write_formatted(
        root / "plugins/sdk-javascript/contract.d.ts",
        f"// {NOTICE}\n\n{TypeScript(schemas).write()}",
        f"biome format --indent-style=space --line-width={WIDTH} --stdin-file-path=a.ts",
    )
    write_python_bindings(root / "plugins/sdk-python/bindings")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
