"""Writes Rust that uses every public item of a release's libraries.

Usage: public_api.py VERSION DOC_FOLDER

DOC_FOLDER holds rustdoc's JSON for the release's crates, with hidden items. The
output names each item, and states the type of each field, constant and function.
"""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

Json = Any
Key = tuple[str, ...]

OFFERED = [
    "davit_contract",
    "davit_sdk",
    "metal_api",
    "metal_machine",
    "davit_sim",
    "davit_testkit",
]
# Other crates' items are written as `CRATE::NAME`, except for these.
FOREIGN = {
    "Deserialize": "serde::de::DeserializeOwned",
    "DeserializeOwned": "serde::de::DeserializeOwned",
}
# Only the host parses manifests, and it gains reasons to refuse one.
MAY_GROW = ["davit_contract::ManifestError"]
PRELUDE = """AsRef Box Clone Copy Default Eq Fn FnMut FnOnce From FromIterator Into
IntoIterator Iterator Option Ord PartialEq PartialOrd Send Sized String Sync Vec"""
UNPROMISED = """Freeze RefUnwindSafe StructuralPartialEq TrivialClone Unpin UnsafeUnpin
UnwindSafe"""


class Unnameable(Exception):
    """The type belongs to the host, and no offered crate exports it."""


def variant_of(tagged: Json) -> tuple[str, Json]:
    return (tagged, None) if isinstance(tagged, str) else next(iter(tagged.items()))


def identifier(name: str) -> str:
    return f"r#{name}" if name in ["type", "ref", "match", "use"] else name


class Crate:
    def __init__(self, file: Path):
        self.doc = json.loads(file.read_text())
        self.ids = {self.key(number): number for number in self.doc["paths"]}

    def item(self, number: int | str) -> Json:
        return self.doc["index"].get(str(number))

    def key(self, number: int | str) -> Key:
        """Returns the path of the item's definition, which every crate agrees on."""
        entry = self.doc["paths"][str(number)]
        return (*entry["path"], entry["kind"])


class Printer:
    """Prints types as they are written outside the crate."""

    def __init__(self, crate: Crate, names: dict[Key, str], own_type: str = ""):
        self.crate, self.names, self.own_type = crate, names, own_type
        self.own_trait = ""
        self.elided = "'static "

    def name(self, number: int) -> str:
        key = self.crate.key(number)
        origin, *modules, name, _ = key
        if key in self.names:
            return self.names[key]
        if origin.startswith(("davit_", "metal_", "wasmtime")):
            raise Unnameable(name)
        if origin in ["std", "core", "alloc"]:
            is_bare = name in PRELUDE.split() or modules == ["result"]
            return name if is_bare else f"std::{modules[0]}::{name}"
        return FOREIGN.get(name, f"{origin.removesuffix('_core')}::{name}")

    def path(self, path: Json) -> str:
        name = self.name(path["id"])
        if not path["args"] or name.endswith("DeserializeOwned"):
            return name
        kind, args = variant_of(path["args"])
        if kind == "parenthesized":
            outer, self.elided = self.elided, ""
            inputs = ", ".join(map(self.type, args["inputs"]))
            output = f" -> {self.type(args['output'])}" if args["output"] else ""
            self.elided = outer
            return f"{name}({inputs}){output}"
        parts = [self.argument(it) for it in args["args"]]
        for it in args["constraints"]:
            value = self.type(it["binding"]["equality"]["type"])
            parts.append(f"{it['name']} = {value}")
        return f"{name}<{', '.join(parts)}>" if parts else name

    def argument(self, argument: Json) -> str:
        kind, value = variant_of(argument)
        if kind == "lifetime":
            return str(value.replace("'_", self.elided.strip() or "'_"))
        return self.type(value) if kind == "type" else str(value["expr"])

    def bounds(self, bounds: list[Json]) -> str:
        parts = []
        for kind, bound in map(variant_of, bounds):
            if kind == "trait_bound":
                mark = "?" if bound["modifier"] == "maybe" else ""
                parts.append(mark + self.path(bound["trait"]))
            elif kind == "outlives":
                parts.append(self.argument({"lifetime": bound}))
        return " + ".join(parts)

    def type(self, tagged: Json) -> str:
        match variant_of(tagged):
            case "resolved_path", it:
                return self.path(it)
            case "generic", "Self":
                return self.own_type
            case "generic" | "primitive", it:
                return "!" if it == "never" else str(it)
            case "borrowed_ref", it:
                lifetime = f"{it['lifetime']} " if it["lifetime"] else self.elided
                inner = self.type(it["type"])
                is_sum = inner.startswith(("impl ", "dyn ")) and " + " in inner
                inner = f"({inner})" if is_sum else inner
                return f"&{lifetime}{'mut ' * it['is_mutable']}{inner}"
            case "tuple", it:
                return f"({', '.join(map(self.type, it))}{',' * (len(it) == 1)})"
            case "slice", it:
                return f"[{self.type(it)}]"
            case "array", it:
                return f"[{self.type(it['type'])}; {it['len']}]"
            case "impl_trait", it:
                return f"impl {self.bounds(it)}"
            case "dyn_trait", it:
                return "dyn " + " + ".join(self.path(t["trait"]) for t in it["traits"])
            case "qualified_path", it:
                return f"{self.type(it['self_type'])}::{it['name']}"
        raise NotImplementedError(tagged)

    def generics(self, generics: Json) -> tuple[list[str], list[str], list[str]]:
        """Returns the declarations, the names of types and constants, and the rules."""
        declared, names = [], []
        for parameter in generics["params"]:
            name, (kind, it) = parameter["name"], variant_of(parameter["kind"])
            if kind == "lifetime":
                declared.append(name)
            elif kind == "const":
                declared.append(f"const {name}: {self.type(it['type'])}")
                names.append(name)
            elif not it["is_synthetic"]:
                declared.append(f"{name}: {self.bounds(it['bounds'])}".rstrip(": "))
                names.append(name)
        predicates = [it["bound_predicate"] for it in generics["where_predicates"]]
        rules = [
            f"{self.type(p['type'])}: {self.bounds(p['bounds'])}" for p in predicates
        ]
        return declared, names, rules


def angled(parameters: list[str]) -> str:
    ordered = sorted(dict.fromkeys(parameters), key=lambda it: not it.startswith("'"))
    return f"<{', '.join(ordered)}>" if parameters else ""


def use_function(out: Printer, path: str, function: Json, outer: list[str]) -> str:
    """Returns a function with the same signature that calls the given one."""
    out.elided = "'a "
    declared, names, rules = out.generics(function["generics"])
    inputs = {
        f"p{n}": out.type(it[1]) for n, it in enumerate(function["sig"]["inputs"])
    }
    turbofish = f"::<{', '.join(names)}>" if names else ""
    header = function["header"]
    body = f"{path}{turbofish}({', '.join(inputs)}){'.await' * header['is_async']}"
    try:
        output = function["sig"]["output"]
        output = f" -> {out.type(output)}" if output else ""
    except Unnameable:
        output, body = "", f"let _ = {body};"
    signature = f"({', '.join(f'{name}: {it}' for name, it in inputs.items())}){output}"
    lifetime = ["'a"] * bool(re.search(r"'a\b", signature + "".join(declared)))
    keyword = "const " * header["is_const"] + "async " * header["is_async"]
    where = f" where {', '.join(rules)}" if rules else ""
    parameters = angled(lifetime + outer + declared)
    out.elided = "'static "
    name = path.split("::")[-1]
    return f"{keyword}fn {name}{parameters}{signature}{where} {{ {body} }}"


def pattern(out: Printer, path: str, shape: Json, may_grow: bool) -> tuple[str, str]:
    """Returns a pattern for a struct or a variant, and statements of its field types."""
    kind, it = variant_of(shape)
    numbers = it if kind == "tuple" else it["fields"] if it else []
    may_grow |= None in numbers or (
        kind != "tuple" and bool(it and it["has_stripped_fields"])
    )
    bindings, types = [], []
    for field in [out.crate.item(number) for number in numbers if number is not None]:
        name = identifier(field["name"])
        variable = f"f{name}" if kind == "tuple" else name
        bindings.append(f"{name}: {variable}" if kind == "tuple" else name)
        with suppress(Unnameable):
            field_type = out.type(field["inner"]["struct_field"])
            types.append(f"let _: &{field_type} = {variable};")
    if not it:
        return path, ""
    return f"{path} {{ {', '.join(bindings + ['..'] * may_grow)} }}", " ".join(types)


def use_members(out: Printer, members: list[int], outer: list[str]) -> Iterator[str]:
    owner = f"<{out.own_type}{out.own_trait}>"
    for member in filter(None, map(out.crate.item, members)):
        name, (kind, it) = identifier(member["name"]), variant_of(member["inner"])
        if is_hidden(member):
            continue
        if kind == "function":
            yield use_function(out, f"{owner}::{name}", it, outer)
        elif kind == "assoc_const":
            signature = f"{name}{angled(outer)}() -> {out.type(it['type'])}"
            yield f"fn {signature} {{ {owner}::{name} }}"
        else:
            yield f"fn {name}{angled(outer)}(_: {owner}::{name}) {{}}"


def use_type(out: Printer, path: str, kind: str, it: Json) -> Iterator[str]:
    impls = [out.crate.item(number)["inner"]["impl"] for number in it["impls"]]
    impls = [i for i in impls if not i["blanket_impl"] and not i["is_negative"]]
    declared, names, _ = out.generics(it["generics"])
    lifetimes = [name for name in declared if name.startswith("'")]
    own_type = out.own_type = path + angled(lifetimes + names)
    if kind == "struct":
        # A struct that has a default may gain fields, since a literal can end in `..`.
        traits = [i["trait"]["path"] for i in impls if i["trait"]]
        arms = [pattern(out, path, it["kind"], "Default" in traits)]
    else:
        variants = [out.crate.item(number) for number in it["variants"]]
        arms = [
            pattern(out, f"{path}::{v['name']}", v["inner"]["variant"]["kind"], False)
            for v in variants
        ]
    arms += [("_", "")] * (path in MAY_GROW)
    cases = " ".join(f"{left} => {{ {right} }}" for left, right in arms)
    yield f"fn fields_{angled(declared)}(it: &{own_type}) {{ match it {{ {cases} }} }}"

    bounds: dict[tuple[str, str], list[str]] = {}
    for impl in impls:
        trait = impl["trait"]
        is_conditional = impl["is_synthetic"] and impl["generics"]["params"]
        if is_conditional or (trait and trait["path"] in UNPROMISED.split()):
            continue
        try:
            out.own_type = out.type(impl["for"])
            declared, _, rules = out.generics(impl["generics"])
            declared = [name for name in declared if name != "'de"]
            if trait and not rules:
                subject = (angled(declared), out.own_type)
                bounds[subject] = [*bounds.get(subject, []), out.path(trait)]
        except Unnameable:
            continue
        if not trait:
            yield from use_members(out, impl["items"], declared)
    for number, ((parameters, subject_type), traits) in enumerate(bounds.items()):
        signature = f"{parameters}(it: {subject_type}) -> impl {' + '.join(traits)}"
        yield f"fn traits_{number}{signature} {{ it }}"


def use_item(out: Printer, path: str, item: Json) -> Iterator[str]:
    match variant_of(item["inner"]):
        case "function", it:
            yield use_function(out, path, it, [])
        case "constant" | "static", it:
            yield f"const _: {out.type(it['type'])} = {path};"
        case "struct" | "enum" as kind, it:
            yield from use_type(out, path, kind, it)
        case "trait", it:
            out.own_type, out.own_trait = "This", f" as {path}"
            yield from use_members(out, it["items"], [f"This: {path}"])
        case "type_alias", it if not it["generics"]["params"]:
            yield f"const _: fn({path}) -> {out.type(it['type'])} = |it| it;"


def is_hidden(item: Json) -> bool:
    return "doc(hidden)" in json.dumps(item["attrs"])


def exports(
    crates: dict[str, Crate], crate: Crate, module: Json, prefix: str
) -> Iterator[tuple[str, Crate, Json]]:
    """Yields each public path with its item, which is None if it is a third party's."""
    for item in filter(None, map(crate.item, module["inner"]["module"]["items"])):
        if is_hidden(item):
            continue
        home, name, use = crate, item["name"], item["inner"].get("use")
        if use:
            name, item = use["name"], crate.item(use["id"])
            if not item and (key := crate.key(use["id"]))[0] in crates:
                home = crates[key[0]]
                item = home.item(home.ids[key])
        path = prefix if use and use["is_glob"] else f"{prefix}::{name}"
        if item and "module" in item["inner"]:
            yield from exports(crates, home, item, path)
        else:
            yield path, home, item


def main(version: str, folder: str) -> None:
    crates = {file.stem: Crate(file) for file in Path(folder).glob("*.json")}
    offered = {}
    names: dict[Key, str] = {}
    for name in OFFERED:
        root = crates[name].item(crates[name].doc["root"])
        found = exports(crates, crates[name], root, name)
        offered[name] = sorted(found, key=lambda export: export[0])
        for path, crate, item in offered[name]:
            if item:
                names.setdefault(crate.key(item["id"]), path)
    for name, items in offered.items():
        lines = [
            f"//! Every public item of `{name}` {version}. Made by public_api.py.\n"
        ]
        for path, crate, item in items:
            first = item and names[crate.key(item["id"])]
            uses = []
            if first == path:
                uses = list(use_item(Printer(crate, names), path, item))
            elif first and {"struct", "enum"} & item["inner"].keys():
                uses = [f"const _: fn({path}) -> {first} = |it| it;"]
            if any(not it.startswith("const _") for it in uses):
                lines.append(f"const _: () = {{ {' '.join(uses)} }};")
            else:
                lines += uses or [f"const _: () = {{ use {path}; }};"]
        file = Path(__file__).parent / version / f"source/src/api/{name}.rs"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
