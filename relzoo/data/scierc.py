"""SciERC (Luan et al. 2018)."""

from relzoo.data.corpus import Corpus


class SciERC(Corpus):
    """350, 50 and 100 scientific abstracts with seven relations, two of them symmetric."""

    symmetric = ("COMPARE", "CONJUNCTION")
    base_url = (
        "https://raw.githubusercontent.com/dertilo/scisci_nlp/"
        "94cec0750ea908140766e64e7fddf84b8549cbad/data/scierc_data/json"
    )
    checksums = {  # noqa: RUF012
        "train.json": "04970819bd215fce8c60b3a64fccca15388b49eab2010bdc5f6d322b463568c3",
        "dev.json": "61f21b224129e580a654b036ee6fffeeb1a0311f1009a38ea931c13612db040e",
        "test.json": "7424da64e6214a90e39b09e47a74b3ded57dde86b4a7f848b3625d2c8ecdfbe1",
    }
