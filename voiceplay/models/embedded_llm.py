"""The keyless language model: CTranslate2 in a worker process."""

import json
import os
import time
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

from voiceplay.errors import ModelError
from voiceplay.models.device import cpu_threads, on_best_device
from voiceplay.models.protocols import LanguageModel, Message
from voiceplay.models.worker import Worker, start_worker

NICENESS = 15
MAX_REPLY_TOKENS = 96
# A prefix is always read from its start, at about 100 tokens a CPU-second, and cannot be interrupted.
# So old turns are forgotten long before the model's context is full.
MAX_HISTORY_TOKENS = 384
MAX_CACHED_TOKENS = 1536  # about 400 kB each


@asynccontextmanager
async def embedded_llm(folder: Path, device: str = "auto") -> AsyncIterator[LanguageModel]:
    """The model in a folder from `fetch_llm`, loaded and warm."""
    async with start_worker(f"{__name__}:ChatModel", folder, device, niceness=NICENESS) as worker:
        yield _Remote(worker)


class _Remote:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    def stream(self, messages: Sequence[Message], *, seed: int, temperature: float) -> AsyncGenerator[str]:
        return self._worker.stream("stream", tuple(messages), seed, temperature)

    async def prepare(self, messages: Sequence[Message]) -> None:
        await self._worker.call("prepare", tuple(messages))


class ChatFormat:
    """Turns messages into tokens with a model's own template and tokenizer."""

    def __init__(self, folder: Path) -> None:
        from jinja2.sandbox import ImmutableSandboxedEnvironment
        from tokenizers import Tokenizer

        settings = json.loads((folder / "tokenizer_config.json").read_bytes())
        source = settings.get("chat_template")
        if not isinstance(source, str):
            raise ModelError(f"{folder / 'tokenizer_config.json'} has no chat template.", "Use a model tuned for chat.")
        special = {
            name: token["content"] if isinstance(token, dict) else token
            for name in ("bos_token", "eos_token")
            if (token := settings.get(name))
        }
        jinja = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
        self._template = jinja.from_string(source, globals=special)
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._control = [t.content for t in self.tokenizer.get_added_tokens_decoder().values() if t.special]

    def tokens(self, messages: Sequence[Message], *, reply: bool) -> list[str]:
        plain = [asdict(message) | {"content": self._plain(message.content)} for message in messages]
        return self._split(self._template.render(messages=plain, add_generation_prompt=reply))

    def fitted(self, messages: Sequence[Message], room: int) -> tuple[Message, ...]:
        """The system message and the latest others that fit in `room` tokens, starting with a user's.

        The last exchange is always kept, with each message cut to its last `room` tokens.
        """
        system = [message for message in messages[:1] if message.role == "system"]
        kept: list[Message] = []
        used = 0
        for message in reversed(messages[len(system) :]):
            offsets = self.tokenizer.encode(message.content, add_special_tokens=False).offsets
            start = offsets[-room][0] if len(offsets) > room else 0
            used += len(offsets) + 5  # the template's marks around a message
            starts = [i for i, later in enumerate(kept) if later.role == "user"]
            if used > room and starts:
                kept = kept[starts[0] :]
                break
            kept.insert(0, Message(message.role, message.content[start:]))
        return (*system, *kept)

    def _plain(self, text: str) -> str:
        for token in self._control:
            text = text.replace(token, " ")
        return text

    def _split(self, text: str) -> list[str]:
        return list(self.tokenizer.encode(text, add_special_tokens=False).tokens)


class ChatModel:
    """Lives in the worker."""

    def __init__(self, folder: Path, device: str) -> None:
        # A thread that spins while its low-priority sibling waits for a core only delays it further.
        os.environ.setdefault("GOMP_SPINCOUNT", "10000")
        import ctranslate2

        self._format = ChatFormat(folder)
        self._context = json.loads((folder / "config.json").read_bytes()).get("max_position_embeddings", 2048)
        # The messages given to `prepare`, to those of them that were kept and their tokens.
        self._prepared: dict[tuple[Message, ...], tuple[tuple[Message, ...], list[str]]] = {}

        def load(device: str) -> Any:
            generator = ctranslate2.Generator(str(folder), device, compute_type="auto", intra_threads=cpu_threads())
            hello = self._format.tokens([Message("user", "Hello")], reply=True)
            generator.generate_batch([hello[-2:]], max_length=1, include_prompt_in_result=False)
            return generator

        self._generator = on_best_device(load, device)

    def prepare(self, messages: tuple[Message, ...]) -> None:
        if not messages or messages in self._prepared:
            return
        kept = self._format.fitted(messages, MAX_HISTORY_TOKENS)
        tokens = self._checked(self._format.tokens(kept, reply=False))
        cached = sum(len(prefix) for _, prefix in self._prepared.values())
        if cached and cached + len(tokens) > MAX_CACHED_TOKENS:
            # CTranslate2 never evicts a static prompt. They go only with the model.
            self._prepared.clear()
            while self._generator.model_is_loaded:  # it declines while the last job is winding up
                self._generator.unload_model()
                time.sleep(0.001)
            self._generator.load_model()
        self._generator.generate_batch(
            [tokens[-1:]], static_prompt=tokens, max_length=1, include_prompt_in_result=False
        )
        self._prepared[messages] = kept, tokens

    def stream(self, messages: tuple[Message, ...], seed: int, temperature: float) -> Iterator[str]:
        import ctranslate2
        from tokenizers.decoders import DecodeStream

        prefix, rest = self._prompt(messages)
        ctranslate2.set_random_seed(seed % 2**31)
        steps = self._generator.generate_tokens(
            rest,
            static_prompt=prefix or None,
            max_length=MAX_REPLY_TOKENS,
            sampling_topk=20 if temperature > 0 else 1,
            sampling_topp=0.9 if temperature > 0 else 1,
            sampling_temperature=temperature or 1,
        )
        decoder = DecodeStream(skip_special_tokens=True)
        with closing(steps):
            for step in steps:
                # An empty piece is sent too: the worker can only stop at a yield.
                yield decoder.step(self._format.tokenizer, step.token_id) or ""

    def _prompt(self, messages: tuple[Message, ...]) -> tuple[list[str], list[str]]:
        """The longest prefix that is cached, and the tokens still to be read."""
        for count in range(len(messages), 0, -1):
            if found := self._prepared.get(messages[:count]):
                kept, prefix = found
                new = self._format.fitted(messages[count:], MAX_HISTORY_TOKENS)
                tokens = self._format.tokens((*kept, *new), reply=True)
                if tokens[: len(prefix)] == prefix and len(prefix) < len(tokens) <= self._limit:
                    return prefix, tokens[len(prefix) :]
        whole = self._format.fitted(messages, MAX_HISTORY_TOKENS)
        return [], self._checked(self._format.tokens(whole, reply=True))

    @property
    def _limit(self) -> int:
        return int(self._context) - MAX_REPLY_TOKENS

    def _checked(self, tokens: list[str]) -> list[str]:
        if len(tokens) > self._limit:
            raise ModelError(
                f"The prompt has {len(tokens):,} tokens, and the embedded model takes {self._limit:,}.",
                "Shorten the caller's goal, facts and persona.",
            )
        return tokens
