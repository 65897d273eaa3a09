"""ecCodes trusts the sizes in a message with complex packing, and ends the process if they are wrong."""

import struct

import numpy as np

from fieldcast.common.arrays import Ints

MAX_BITS = 32

_COMPLEX, _DIFFERENCED = 2, 3
_SECTION_HEAD_BYTES = 5


def require_sound_packing(description: bytes, data: bytes, most_values: int) -> None:
    """Raise `ValueError` unless the groups of sections 5 and 7 hold all values and fit in their bytes."""
    count, template = struct.unpack_from(">IH", description, 5)
    if template not in (_COMPLEX, _DIFFERENCED):
        return
    if count > most_values:
        raise ValueError(f"it claims {count:,} values, and the limit is {most_values:,}")
    groups, least_width, width_bits, least_length, length_step, last_length, length_bits = struct.unpack_from(
        ">IBBIBIB", description, 31
    )
    bits = description[19]
    if not groups or (not bits and len(data) == _SECTION_HEAD_BYTES):
        return  # A constant field.
    order, octets = description[47:49] if template == _DIFFERENCED else (0, 0)
    sizes = [-(-groups * each // 8) for each in (bits, width_bits, length_bits)]
    _, widths_at, lengths_at, values_at = np.cumsum([_SECTION_HEAD_BYTES + (order + 1) * octets, *sizes])
    if groups > count or max(bits, width_bits, length_bits, 8 * octets) > MAX_BITS or values_at > len(data):
        raise ValueError("its packing is described wrongly")
    widths = least_width + _integers(data[widths_at:lengths_at], groups, width_bits)
    lengths = least_length + length_step * _integers(data[lengths_at:values_at], groups, length_bits)
    lengths[-1] = last_length
    if lengths.sum() != count or widths.max() > MAX_BITS or widths @ lengths > 8 * (len(data) - values_at):
        raise ValueError("its packed values do not add up")


def _integers(data: bytes, count: int, bits: int) -> Ints:
    digits = np.unpackbits(np.frombuffer(data, np.uint8), count=count * bits).reshape(count, bits)
    return digits @ (1 << np.arange(bits, dtype=np.int64))[::-1]
