"""Prints the OpenAPI document, from which the front end's client is generated."""

import json

from kembench.api.app import create_app
from kembench.settings import ServerSettings

if __name__ == "__main__":
    print(json.dumps(create_app(ServerSettings()).openapi(), indent=2))
