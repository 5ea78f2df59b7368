"""Where an Ogg, MP4 or Matroska recording ends."""

from asc.audio.parts.starts import begins_file, next_file
from asc.audio.parts.view import Part, View

OGG, MP4, MATROSKA = b"OggS\0", b"....ftyp", b"\x1a\x45\xdf\xa3"
CLUSTER = b"\x1f\x43\xb6\x75"
STRAY_BYTES = 1 << 12  # so few after the last box or element are a maker's mark


def measure_ogg(view: View, reach: int) -> Part:
    """A link ends where a page begins a new stream, after pages that did not."""
    place, last, begun, damaged = 0, 0, False, False
    while place < min(view.size, reach):
        page = view.at(place, 27 + 255).ljust(27, b"\0")  # 26 bytes, the number of segments, their sizes
        if not page.startswith(OGG):
            if begins_file(view, place):
                break
            # The page before may have been cut short, so the search starts within it.
            following = next(view.places(OGG, last + 1, view.size), view.size)
            between_links = following == view.size or view.at(following + 5, 1) == b"\x02"
            place, damaged = following, damaged or following < place or not between_links
        elif page[5] & 2 and begun:
            break
        else:
            begun = begun or not page[5] & 2
            last, place = place, place + 27 + page[26] + sum(page[27 : 27 + page[26]])
    damaged = damaged or place > view.size
    return Part(0, place if place < min(view.size, reach) else view.size, not damaged, damaged, chained=True)


def measure_mp4(view: View, reach: int) -> Part:
    place = 0
    while len(box := view.at(place, 16)) == 16:
        if place and (box[4:8] == b"ftyp" or begins_file(view, place)):
            return Part(0, place, plain=False)
        size = int.from_bytes(box[:4]) or view.size - place
        size = int.from_bytes(box[8:]) if size == 1 else size
        if not 8 <= size <= view.size - place:  # in a file of fragments, nothing else shows that some are lost
            return Part(0, view.size, plain=False, damaged=view.size - place > STRAY_BYTES)
        place += size
    return Part(0, view.size, plain=False)


def measure_matroska(view: View, reach: int) -> Part:
    """Steps over elements, and into those of unknown size, which is how browsers and pipes write them."""
    place = 0
    while place < min(view.size, reach):
        if place and begins_file(view, place):
            return Part(0, place, plain=False)
        head = view.at(place, 12).ljust(12, b"\0")
        name = 9 - head[0].bit_length()  # the leading zeros of a name and of a size give their width
        width = 9 - head[name].bit_length()
        if name > 4 or width > 8:
            break
        unknown = (1 << 7 * width) - 1
        size = int.from_bytes(head[name : name + width]) & unknown
        following = place + name + width + (0 if size == unknown else size)
        if following > view.size:
            return _broken_matroska(view, reach, damaged=True)
        place = following
    else:
        return Part(0, view.size, plain=False)
    return _broken_matroska(view, reach, damaged=view.size - place > STRAY_BYTES)


def _broken_matroska(view: View, reach: int, *, damaged: bool) -> Part:
    """Before the first cluster, a codec's own header may look like another file."""
    first = next(view.places(CLUSTER, 0, min(view.size, reach)), view.size)
    return Part(0, next_file(view, first, reach), plain=False, damaged=damaged)
