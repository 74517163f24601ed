"""CrossRE (Bassignana and Plank 2022, GPL-3.0)."""

from typing import Any, Literal, get_args

from relzoo.data.corpus import Corpus
from relzoo.errors import make_unknown_name_error

Domain = Literal["ai", "literature", "music", "news", "politics", "science"]


class CrossRE(Corpus):
    """One of six domains with the same 17 relations. A pair with several labels has one example for each.

    Args:
        domain: The domain of all three splits.
    """

    file_pattern = "{domain}-{split}.json"
    base_url = "https://raw.githubusercontent.com/mainlp/CrossRE/a58885fa760559d2dc9e176e730fe731f020d6f3/crossre_data"
    checksums = {  # noqa: RUF012
        "ai-train.json": "44d54f2669c2a41f613aac70095aed8a3b8f2e6befde454abb99bf97c77385d3",
        "ai-dev.json": "52fa53bf57b51b63f49ee58420188e49c5bd04a34cd6e0b99089676b0ba2264a",
        "ai-test.json": "2000a4011676319f9f3f3f6044e7de356b975d81979e080460e82c2273ed55cb",
        "literature-train.json": "31e7290ae889ffb69b65d0eca37ba8c907bb1bd15da969cd19af5a67252d3fe4",
        "literature-dev.json": "2ada55425867b63613c07b79c0370139018978757509d6543c667826bad43c21",
        "literature-test.json": "05ad994143df3d2f7185c47b0b268f08c106426133c17bf70124c0e713c49c4a",
        "music-train.json": "b6229afa107f7b64a5fc7ceda09eaffa98bb30dae05d51aeb60eef5ab3e73500",
        "music-dev.json": "dd046e83e655a11a6456ff13a9afd2e5bb9679419e643fc2924a3f1eec670830",
        "music-test.json": "647d2edbb47d8793339bd6e21b88d3a4059f1464ca3e08597bf4bd333910a4b4",
        "news-train.json": "a8e206fa6f1a449e9af0a85ed349bc98b82e89771b4735a1856044c744abcc97",
        "news-dev.json": "e087bb168732b8e923e32bb4ee9b2ab582342f9962eaf9487e1a43d7e361f5e0",
        "news-test.json": "0378cb359dfd37e0ac46d0488baf3809ae7a06dbbe99d19af570af9a2de41535",
        "politics-train.json": "63061d1abd26e9a7f8ef84f9b6aba9c5a1c2f37697270666a3c33b5925b9f125",
        "politics-dev.json": "9ae8b87114774d0a78b6a9dcac0f434e59c38ba9fb243eaaff2f7df75ffa4fab",
        "politics-test.json": "95e2432cd6aac170f17019ec96aea60bd2674a7a8583ce4d7d8aaf3c37e0d441",
        "science-train.json": "1f860783dc2f05b09ac85447f523b6fafdddc6d861995994ac7bdcba9a01a5f6",
        "science-dev.json": "6a2b5ed08528b504ca7eefa7cec1354d3d2f7f3f0bebeb7f43f82bed077f4d45",
        "science-test.json": "d1c0bace45532227b44de23121394bc660690b6f1e3c3f011f633eb2c9bd5a42",
    }

    def __init__(self, domain: Domain = "music", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.save_hyperparameters()
        if domain not in get_args(Domain):
            raise make_unknown_name_error("--data.domain", domain, get_args(Domain))
