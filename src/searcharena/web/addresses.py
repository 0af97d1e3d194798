"""Which addresses a model may make us connect to."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

_IPV6_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Not on the internet, though `is_global` says so in some Python versions: IETF assignments, Azure's
# platform address, and 6to4, which can wrap any IPv4 address.
_ALSO_PRIVATE = [ip_network(name) for name in ("192.0.0.0/24", "168.63.129.16/32", "2002::/16")]


def is_public(text: str) -> bool:
    address = ip_address(text)
    if address in _NAT64:
        address = IPv4Address(int(address) & 0xFFFFFFFF)
    if isinstance(address, IPv6Address) and address not in _IPV6_UNICAST:
        return False
    return address.is_global and not address.is_multicast and not any(address in n for n in _ALSO_PRIVATE)


def resolve(host: str, port: int) -> list[str]:
    """The numeric addresses of a host, however it is spelled."""
    answers = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(answer[4][0]) for answer in answers))
