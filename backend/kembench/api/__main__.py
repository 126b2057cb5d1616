"""Serves the API on a listening socket that `kembench up` hands down: python -m kembench.api FD"""

import logging
import socket
import sys

import uvicorn

from kembench.api.app import create_app
from kembench.settings import ServerSettings

logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
config = uvicorn.Config(create_app(ServerSettings()), log_config=None, timeout_graceful_shutdown=3)
uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
