from ipaddress import IPv6Address, ip_network

import pytest
from hypothesis import given
from hypothesis import strategies as st

from search_o1.guard import allowed

INSIDE = """
    127.0.0.1 127.255.0.9 0.0.0.0 0.1.2.3 10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 169.254.1.1 100.64.0.1
    198.18.0.1 224.0.0.1 239.1.1.1 240.0.0.1 255.255.255.255
    :: ::1 fe80::1 fe80::1%eth0 fc00::1 fd12::1 fec0::1 ff02::1 ff0e::1 ::ffff:127.0.0.1 ::ffff:a00:1 ::127.0.0.1
    ::ffff:0:a00:1 64:ff9b::7f00:1 64:ff9b:1::1 2002:7f00:1:: 2002:a00:1::1 2001::1
"""
NOT_ADDRESSES = ["2130706433", "0x7f000001", "0x7f.1", "0177.0.0.1", "127.1", "１２７.0.0.1", "localhost", ""]


@pytest.mark.parametrize("host", INSIDE.split() + NOT_ADDRESSES)
def test_what_is_not_plainly_public_is_refused(host):
    assert not allowed(host)


@pytest.mark.parametrize("host", ["93.184.216.34", "172.32.0.1", "2606:2800::1", "::ffff:8.8.8.8", "64:ff9b::808:808"])
def test_a_public_address_is_allowed(host):
    assert allowed(host)


def test_an_allowed_network_opens_only_itself():
    networks = [ip_network("10.1.0.0/16"), ip_network("fd00::/64")]
    hosts = ["10.1.2.3", "::ffff:10.1.2.3", "fd00::5", "10.2.0.1", "127.0.0.1", "fd01::5", "64:ff9b::a01:203"]
    assert [allowed(host, networks) for host in hosts] == [True, True, True, False, False, False, False]


@given(st.ip_addresses(v=4), st.sampled_from(["::ffff:{}", "64:ff9b::{}"]))
def test_an_address_wrapped_in_ipv6_is_judged_as_itself(address, wrapper):
    assert allowed(str(IPv6Address(wrapper.format(address)))) == allowed(str(address))
