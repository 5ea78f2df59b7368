"""What a file's suffix says about it."""


def _suffixes(*lines: str) -> frozenset[str]:
    return frozenset(f".{name}" for line in lines for name in line.split())


SPECTROGRAM_SUFFIX = ".npy"
AUDIO_SUFFIXES = _suffixes(
    "wav wave bwf rf64 bw64 w64 aif aiff aifc au snd caf sph nist voc ircam sox dsf dff",
    "flac wv ape tta tak shn alac mlp thd",
    "mp3 mp2 mp1 mpa mpga aac adts m4a m4b m4r ogg oga opus spx weba mka wma ac3 eac3 ec3 dts mpc ra oma",
    "amr awb 3ga gsm g722 qcp dss",
    "mp4 m4v mov qt 3gp 3g2 webm mkv avi wmv asf flv f4v ogv mpg mpeg vob mts m2ts mxf rm rmvb dv",
)
OTHER_SUFFIXES = _suffixes(
    "txt text md rst log json jsonl xml yaml yml toml ini cfg conf html htm css bib tex",  # text
    "csv tsv xls xlsx ods parquet arrow feather db sqlite",  # tables
    "textgrid eaf lab rttm jams ann phn wrd trs srt vtt ass lrc mid midi",  # labels and scores
    "png jpg jpeg gif bmp tif tiff webp svg ico heic psd eps",  # images
    "pdf doc docx odt rtf ppt pptx epub",  # documents
    "zip tar gz tgz bz2 xz zst 7z rar iso dmg",  # archives
    "py pyc ipynb sh bat r m js c h cpp exe dll so",  # code
    "pt pth ckpt onnx safetensors h5 hdf5 npz pkl pickle joblib mat",  # models and arrays
    "m3u m3u8 pls xspf cue mpd ffconcat sdp url lnk",  # playlists and links
    "pk pkf peak reapeaks sfk asd ovw gpk aup aup3 rpp",  # editors' peak files and projects
    "md5 sha1 sha256 lock part crdownload",  # checksums and unfinished downloads
)
