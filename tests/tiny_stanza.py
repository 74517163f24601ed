"""Trains tiny, real Stanza pipelines without a network: an English one, and a French one with multi-word tokens.

Each has memorized a few model-written sentences. Its trees for other text are well formed but meaningless.
"""

import json
import shlex

SENTENCES = [  # form/lemma/UPOS/XPOS/head/relation
    "The/the/DET/DT/2/det spark/spark/NOUN/NN/3/nsubj caused/cause/VERB/VBD/0/root fires/fire/NOUN/NNS/3/obj",
    "A/a/DET/DT/2/det baker/baker/NOUN/NN/3/nsubj made/make/VERB/VBD/0/root bread/bread/NOUN/NN/3/obj",
    "Smoke/smoke/NOUN/NN/2/nsubj came/come/VERB/VBD/0/root from/from/ADP/IN/4/case ovens/oven/NOUN/NNS/2/obl",
    "Mira/Mira/PROPN/NNP/2/nsubj lives/live/VERB/VBZ/0/root in/in/ADP/IN/4/case Oslo/Oslo/PROPN/NNP/2/obl",
    "Old/old/ADJ/JJ/2/amod jars/jar/NOUN/NNS/3/nsubj held/hold/VERB/VBD/0/root honey/honey/NOUN/NN/3/obj",
    "Rain/rain/NOUN/NN/2/nsubj filled/fill/VERB/VBD/0/root the/the/DET/DT/4/det well/well/NOUN/NN/2/obj",
]
FRENCH_SENTENCES = [  # an item without fields is a multi-word token that covers the next two words
    "L'/le/DET/DT/2/det eau/eau/NOUN/NN/3/nsubj coule/couler/VERB/VBZ/0/root "
    "du de/de/ADP/IN/6/case le/le/DET/DT/6/det robinet/robinet/NOUN/NN/3/obl",
    "Mira/Mira/PROPN/NNP/2/nsubj va/aller/VERB/VBZ/0/root "
    "au à/à/ADP/IN/5/case le/le/DET/DT/5/det port/port/NOUN/NN/2/obl",
]
PROCESSORS = ("tokenize", "pos", "lemma", "depparse")


def write_corpus(corpus_directory, sentences=SENTENCES):
    """Write the sentences as CoNLL-U, and as raw text with one tokenizer label per character."""
    conllu, text, labels = "", "", ""
    for sentence in sentences * 8:  # Stanza drops words that occur fewer than seven times
        items = [item.split("/") for item in sentence.split()]
        root = [item[4] for item in items if len(item) > 1].index("0") + 1
        items.append([".", ".", "PUNCT", ".", str(root), "punct"])
        word_id = last_covered_id = 0
        for form, *fields in items:
            if fields:
                lemma, upos, xpos, head, relation = fields
                feats = {"NN": "Number=Sing", "NNS": "Number=Plur"}.get(xpos, "_")
                word_id += 1
                conllu += f"{word_id}\t{form}\t{lemma}\t{upos}\t{xpos}\t{feats}\t{head}\t{relation}\t_\t_\n"
                if word_id <= last_covered_id:
                    continue
            else:
                last_covered_id = word_id + 2
                conllu += f"{word_id + 1}-{last_covered_id}\t{form}" + "\t_" * 8 + "\n"
            token = form if form == "." or not text or text.endswith("'") else f" {form}"
            text += token
            # 1 marks the end of a token, 2 the end of a sentence, and 3 the end of a multi-word token.
            labels += "0" * (len(token) - 1) + ("2" if form == "." else "1" if fields else "3")
        conllu += "\n"
    for name, content in {"gold.conllu": conllu, "text": text, "labels": labels, "mwt.json": "[]"}.items():
        (corpus_directory / name).write_text(content, encoding="utf-8")


def train(output_directory, corpus_directory, lang="en", alias="english", use_mwt=False):
    """Train a pipeline on the files of `write_corpus`, and write its `resources.json`."""
    from stanza.models import lemmatizer, mwt_expander, parser, tagger, tokenizer

    gold, text, labels, mwt = (str(corpus_directory / name) for name in ("gold.conllu", "text", "labels", "mwt.json"))

    def get_save_options(processor):
        (directory := output_directory / lang / processor).mkdir(parents=True, exist_ok=True)
        return ["--save_dir", str(directory), "--save_name", "tiny.pt", "--shorthand", f"{lang}_tiny", "--cpu"]

    treebank_options = ["--train_file", gold, "--eval_file", gold]
    network_options = shlex.split(
        f"--lang {lang} --no_pretrain --no_char --hidden_dim 32 --deep_biaff_hidden_dim 32 --num_layers 1 "
        "--dropout 0 --word_dropout 0 --optim adam --lr 0.01 --max_steps 40 --eval_interval 40"
    )
    tokenizer_options = ["--txt_file", text, "--label_file", labels, "--dev_txt_file", text, "--dev_label_file", labels]
    tokenizer_options += ["--dev_conll_gold", gold, "--mwt_json_file", mwt, "--use_mwt" if use_mwt else "--no_use_mwt"]
    tokenizer_options += shlex.split(
        f"--lang {lang} --hidden_dim 16 --batch_size 8 --lr0 0.02 --steps 40 --eval_steps 40"
    )
    tokenizer.main([*get_save_options("tokenize"), *tokenizer_options])
    if use_mwt:
        mwt_expander.main([*get_save_options("mwt"), *treebank_options, "--gold_file", gold, "--dict_only"])
    tagger.main([*get_save_options("pos"), *treebank_options, *network_options])
    lemmatizer.main([*get_save_options("lemma"), *treebank_options, "--dict_only"])
    parser.main([*get_save_options("depparse"), *treebank_options, *network_options, "--no_checkpoint"])
    processors = (*PROCESSORS, "mwt") if use_mwt else PROCESSORS
    language = {"lang_name": alias.capitalize(), "packages": {"default": dict.fromkeys(processors, "tiny")}}
    resources = {lang: language | {name: {"tiny": {}} for name in processors}, alias: {"alias": lang}}
    (output_directory / "resources.json").write_text(json.dumps(resources, indent=2) + "\n", encoding="utf-8")


def train_french(output_directory):
    """Train the French pipeline."""
    (corpus_directory := output_directory / "corpus").mkdir(exist_ok=True)
    write_corpus(corpus_directory, FRENCH_SENTENCES)
    train(output_directory, corpus_directory, "fr", "french", use_mwt=True)
