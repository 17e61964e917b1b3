"""The hosts that an operator may name. Each is a module with one class, and a line here."""

from tokencount.hosts import Host
from tokencount.hosts.published import Published
from tokencount.hosts.vllm import Vllm

HOSTS: dict[str, type[Host]] = {"published": Published, "vllm": Vllm}


def dialect_applies_options(host: str, setting: bool) -> bool:
    """If it does, it also refuses a malformed one."""
    return setting and not HOSTS[host].reads_options_itself
