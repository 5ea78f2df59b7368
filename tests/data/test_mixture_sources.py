import pytest

from asc.data.mixtures.sources import read_sources
from asc.errors import UserError


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(name)


def described(root):
    return {source.id: (source.label, source.group) for source in read_sources(root)}


def test_musan_groups_music_by_artist_and_the_rest_by_file(tmp_path):
    alone = {
        "speech/librivox/speech-librivox-0000.wav": "speech",
        "speech/us-gov/speech-us-gov-0000.wav": "speech",
        "noise/free-sound/noise-free-sound-0000.wav": "background",
        "noise/sound-bible/noise-sound-bible-0000.wav": "background",
        "music/rfm/music-rfm-0001.wav": "music",
    }
    by_artist = ["music/fma/music-fma-0000.wav", "music/rfm/music-rfm-0000.wav"]
    make(tmp_path, *alone, *by_artist, "README", "music/fma/LICENSE", "music/fma/._music-fma-0000.wav")
    (tmp_path / "music/fma/ANNOTATIONS").write_text("music-fma-0000 blues,pop Y Band\n")
    (tmp_path / "music/rfm/ANNOTATIONS").write_text("music-rfm-0000 westernart N Band Composer\n\n")
    expected = {name: (kind, name) for name, kind in alone.items()} | dict.fromkeys(by_artist, ("music", "Band"))
    assert described(tmp_path) == expected


def test_subfolders_are_groups_and_copies_share_one(tmp_path):
    make(tmp_path, "Speech/books/s1/a/1.flac", "Speech/books/s1/b/1.flac", "Speech/books/s2/1.flac")
    make(tmp_path, "music/band/1.mp3", "music/2.MP3", "background/rain.wav")
    (tmp_path / "background/rain copy.wav").write_text("background/rain.wav")
    groups = [group for _, group in described(tmp_path).values()]
    assert groups == ["s1", "s1", "s2", *["background/rain copy.wav"] * 2, "music/2.MP3", "band"]


def test_a_manifest_gives_kinds_groups_and_stretches(tmp_path):
    make(tmp_path, "show.wav", "sub/rain.wav")
    (tmp_path / "manifest.csv").write_text(
        "\ufeffPath;Kind;Group;Onset;Offset\r\nshow.wav;Speech;host;0;9,5\r\nshow.wav;music;band;9,5;\r\n"
        "sub\\rain.wav;noise;;;\r\n"
    )
    assert read_sources(tmp_path) == read_sources(tmp_path / "manifest.csv")
    assert [(item.label, item.group, item.onset, item.offset) for item in read_sources(tmp_path)] == [
        ("speech", "band", 0, 9.5),
        ("music", "band", 9.5, None),
        ("background", "sub/rain.wav", 0, None),
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a.wav,song,,", "line 2: the kind is 'song'"),
        (",music,,", "line 2: the path is empty"),
        ("a.wav,music,5,2", "line 2: the offset 2 is not after"),
        ("a.wav,music,,\na.wav,speech,,", "line 3: a.wav is listed as another kind"),
        ("b.wav,music,,\nc.wav,speech,,", "2 missing files"),
        ("a.wav,music,,", "no speech and no background"),
    ],
)
def test_a_faulty_manifest_is_explained(tmp_path, rows, message):
    make(tmp_path, "a.wav")
    (tmp_path / "manifest.csv").write_text(f"path,kind,onset,offset\n{rows}")
    with pytest.raises(UserError, match=message):
        read_sources(tmp_path)


def test_a_wrong_folder_is_explained(tmp_path):
    with pytest.raises(UserError, match="does not exist"):
        read_sources(tmp_path / "absent")
    (tmp_path / "music").mkdir()
    with pytest.raises(UserError, match="folders named speech, music and background"):
        read_sources(tmp_path)
