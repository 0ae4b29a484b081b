"""validate-schema.py SCHEMA: check the JSON on stdin against a JSON schema file."""

import json
import pathlib
import sys

import jsonschema

path = pathlib.Path(sys.argv[1])
schema = json.loads(path.read_text())
resolver = jsonschema.RefResolver(path.as_uri(), schema)
jsonschema.Draft4Validator(schema, resolver=resolver).validate(json.load(sys.stdin))
