"""Serves the API on a listening socket that `kembench up` hands down: python -m kembench.api FD"""

import socket
import sys

from kembench.api.app import run_server
from kembench.settings import ServerSettings

run_server(socket.socket(fileno=int(sys.argv[1])), ServerSettings())
