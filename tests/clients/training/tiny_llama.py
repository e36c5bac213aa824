"""A random language model of two layers, and a tokenizer with one token for each of its words."""

import tokenizers
import torch
import transformers

WORDS = ["<pad>", "<eos>", "<unk>", *(f"w{number}" for number in range(61))]


def model(seed=0):
    torch.manual_seed(seed)
    config = transformers.LlamaConfig(
        num_hidden_layers=2,
        vocab_size=len(WORDS),
        hidden_size=64,
        intermediate_size=128,
        num_attention_heads=4,
        num_key_value_heads=2,
        initializer_range=0.1,
        pad_token_id=0,
        eos_token_id=1,
        bos_token_id=None,
    )
    return transformers.AutoModelForCausalLM.from_config(config)


def tokenizer():
    vocabulary = {word: number for number, word in enumerate(WORDS)}
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "<unk>"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=words, pad_token="<pad>", eos_token="<eos>", unk_token="<unk>"
    )


def sentence(start, length):
    """Counts upwards, which a model can learn."""
    return " ".join(f"w{(start + place) % 61}" for place in range(length))
