"""A team's memory over HTTP: MCP tools at `/mcp`, and JSON at `/v1`."""

import ipaddress
import socket
import threading
from collections.abc import Callable

import uvicorn
from mcp.server.transport_security import TransportSecuritySettings
from starlette.types import ASGIApp

from crossmem import git
from crossmem.system.errors import CrossmemError
from crossmem.team import api, tools
from crossmem.team.gate import BODY_BYTES, Gate
from crossmem.team.service import Service

_SHUTDOWN_SECONDS = 5


def listen(host: str, port: int, *, has_proxy: bool) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not has_proxy and not ipaddress.ip_address(address[0]).is_loopback:
            raise CrossmemError(
                f"On {host}, tokens and notes would cross the network as plain HTTP. Put a TLS"
                " proxy in front, and pass --behind-tls-proxy."
            )
        listener = socket.create_server(address, family=family)
    except OSError as error:
        raise CrossmemError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from error

    # asyncio sets this only on sockets that it has made. Without it, each answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(
    service: Service, listener: socket.socket, rate: int, warn: Callable[[str], None]
) -> None:
    threading.Thread(target=service.keep_in_step, args=(warn,), daemon=True).start()
    config = uvicorn.Config(
        _application(service, rate),
        access_log=False,  # A client may put its token in the URL by mistake.
        log_level="error",
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    try:
        uvicorn.Server(config).run([listener])
    finally:
        git.stop_all()


def _application(service: Service, rate: int) -> ASGIApp:
    application = tools.build(service).streamable_http_app(
        # With no session, any instance can answer any request.
        stateless_http=True,
        json_response=True,
        max_request_body_size=BODY_BYTES,
        # The gate checks the origin, for every path.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )
    api.add_to(application, service)
    return Gate(application, service, rate)
