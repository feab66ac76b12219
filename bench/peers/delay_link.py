#!/usr/bin/python3
"""delay_link.py SECONDS DEVICE DEVICE joins two new TUN devices, with that delay each way.

It stands in for netem, which not every kernel has.
"""

import collections
import contextlib
import fcntl
import os
import select
import struct
import sys
import time

TUNSETIFF = 0x400454CA
IFF_TUN_NO_PI = 0x1001


def open_tun(name: str) -> int:
    tun = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(tun, TUNSETIFF, struct.pack("16sH22x", name.encode(), IFF_TUN_NO_PI))
    return tun


def carry(delay: float, ends: list[int]) -> None:
    in_transit: collections.deque[tuple[float, int, bytes]] = collections.deque()
    while True:
        wait = max(in_transit[0][0] - time.monotonic(), 0) if in_transit else None
        for end in select.select(ends, [], [], wait)[0]:
            other = ends[1 - ends.index(end)]
            in_transit.append((time.monotonic() + delay, other, os.read(end, 65536)))
        while in_transit and in_transit[0][0] <= time.monotonic():
            _, end, packet = in_transit.popleft()
            # A device that is not up yet refuses packets.
            with contextlib.suppress(OSError):
                os.write(end, packet)


if __name__ == "__main__":
    carry(float(sys.argv[1]), [open_tun(name) for name in sys.argv[2:]])
