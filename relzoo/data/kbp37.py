"""KBP37 (Zhang and Wang 2015)."""

from relzoo.data.corpus import Corpus


class KBP37(Corpus):
    """15,917, 1,724 and 3,405 sentences with 18 relations in two directions, scored with SemEval's metric."""

    metric = "semeval"
    file_pattern = "{split}.txt"
    lists_negatives = True
    base_url = "https://raw.githubusercontent.com/zhangdongxu/kbp37/7d88486ad632a9c6e9fe6adbc2468049e89bc11d"
    checksums = {  # noqa: RUF012
        "train.txt": "75e12365f6e769f3cd9b186fe6632d4d4c03e0890e3baa683c115dce1f8b2d45",
        "dev.txt": "7768ed8e4cc79485ad90491726a4e4a6fe6da7d25787873fd5b5c87d5bbebe68",
        "test.txt": "e668a2127666d7c46a4519cee9c047b28ad993741eb1c925e5021b3c82b9f664",
    }
