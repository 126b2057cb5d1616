"""Prints the OpenAPI document, from which the front end's client is generated."""

import json

from kembench.api.app import create_app

print(json.dumps(create_app().openapi(), indent=2))
