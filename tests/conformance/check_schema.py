#!/usr/bin/env python3
"""Validate documents against a JSON Schema with jsonschema, which we did not write.

Prints a JSON list with one entry for each document: null if the document is valid,
and otherwise the reason why it is not. Fails if the schema itself is invalid.
"""

import argparse
import json
from pathlib import Path

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("schema", type=Path, help="a JSON Schema of draft 2020-12")
    parser.add_argument("documents", type=Path, help="a JSON list of documents")
    arguments = parser.parse_args()

    schema = json.loads(arguments.schema.read_bytes())
    if schema["$schema"] != Draft202012Validator.META_SCHEMA["$id"]:
        raise SystemExit(f"{arguments.schema} is not of draft 2020-12")
    Draft202012Validator.check_schema(schema)
    # Without a format checker, "ipv4" and "ipv6" would accept any string.
    validator = Draft202012Validator(
        schema, format_checker=Draft202012Validator.FORMAT_CHECKER
    )

    documents = json.loads(arguments.documents.read_bytes())
    errors = [best_match(validator.iter_errors(document)) for document in documents]
    print(
        json.dumps(
            [error and f"{error.json_path}: {error.message}" for error in errors]
        )
    )


if __name__ == "__main__":
    main()
