"""Time chatting with SmolLM2-135M-Instruct, here and with the transformers library, in turn.

Needs `pip install --requirement tests/lib/pretrained/requirements.txt`, and Linux or macOS.
"""

import functools
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from statistics import median
from typing import Any

import click

SOURCE = "HuggingFaceTB/SmolLM2-135M-Instruct"
MESSAGES = [{"role": "user", "content": "Explain how bread rises, step by step."}]
# The file holds bfloat16, which transformers keeps by default. tfx_lib computes in float32.
CONTENDERS = ("tfx_lib", "transformers, float32", "transformers, bfloat16")

Writer = Callable[[int], list[int]]


def ours() -> Writer:
    from tfx_lib.decoding import generate
    from tfx_lib.pretrained import chat_ids, load_llama

    model, tokenizer = load_llama(SOURCE)
    return lambda n: list(generate(model, chat_ids(tokenizer, MESSAGES), n, temperature=0))


def theirs(dtype: str) -> Writer:
    from transformers import AutoModelForCausalLM, AutoTokenizer, logging

    logging.disable_progress_bar()
    model = AutoModelForCausalLM.from_pretrained(SOURCE, dtype=dtype)
    model.generation_config.eos_token_id = None  # every contender writes as many tokens
    prompt: Any = AutoTokenizer.from_pretrained(SOURCE).apply_chat_template(
        MESSAGES, add_generation_prompt=True, return_dict=True, return_tensors="pt"
    )
    return lambda n: model.generate(**prompt, max_new_tokens=n, do_sample=False)[0, -n:].tolist()


@functools.cache
def writer(name: str) -> Writer:
    return ours() if name == "tfx_lib" else theirs(name.split()[-1])


def reply(name: str, n_tokens: int) -> tuple[float, list[int], float]:
    """Tokens a second, reading the prompt included; the ids; the process's peak memory in GB."""
    write = writer(name)
    start = time.perf_counter()
    ids = write(n_tokens)
    rate = len(ids) / (time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return rate, ids, peak / 1e9 * (1 if sys.platform == "darwin" else 1024)


@click.command(help=__doc__)
@click.option("--tokens", default=128, type=click.IntRange(1), help="The length of a reply.")
@click.option("--rounds", default=3, type=click.IntRange(1), help="Replies after the first.")
def main(tokens: int, rounds: int) -> None:
    spawn = multiprocessing.get_context("spawn")
    replies: dict[str, list[tuple[float, list[int], float]]] = {name: [] for name in CONTENDERS}
    with ExitStack() as stack:
        processes = {name: stack.enter_context(ProcessPoolExecutor(1, spawn)) for name in replies}
        for number in range(rounds + 1):
            click.echo(f"reply {number + 1} of {rounds + 1}", err=True)
            for name, process in processes.items():
                replies[name].append(process.submit(reply, name, tokens).result())

    rates = {name: median(rate for rate, _, _ in each[1:]) for name, each in replies.items()}
    click.echo("| | Tokens a second | In the first reply | Ours ÷ this | Peak GB | Our text |")
    click.echo("|---|---|---|---|---|---|")
    for name, ((first, *_), *_, (_, ids, peak)) in replies.items():
        ratio, same = rates["tfx_lib"] / rates[name], ids == replies["tfx_lib"][-1][1]
        figures = f"{rates[name]:.1f} | {first:.1f} | {ratio:.2f} | {peak:.2f}"
        click.echo(f"| {name} | {figures} | {'yes' if same else 'no'} |")


if __name__ == "__main__":
    main()
