"""Passes a tool call on to a real HTTP handler."""

import asyncio
from typing import Any

import aiohttp

from voiceplay.mocks.answers import MAX_BYTES, Answer, fault, json_or_text
from voiceplay.spec.tools import Forward


async def forwarded(tool: str, handler: Forward, arguments: dict[str, Any]) -> Answer:
    """No message names the URL or quotes the HTTP library, since either can hold a secret."""
    who = f"The handler of the tool {tool}"
    try:
        async with (
            asyncio.timeout(handler.timeout_s),
            aiohttp.ClientSession(headers=handler.headers, timeout=aiohttp.ClientTimeout()) as session,
            session.post(handler.url, json=arguments, allow_redirects=False) as response,
        ):
            body = bytearray()
            async for chunk in response.content.iter_any():
                body += chunk
                if len(body) > MAX_BYTES:
                    return fault(f"{who} answered with over 1 MB. Check `forward`.")
    except TimeoutError:
        return fault(f"{who} did not answer within {handler.timeout_s:g} s. Check it, or raise `timeout_s`.")
    except (aiohttp.ClientError, OSError, ValueError) as error:
        return fault(f"{who} could not be reached ({type(error).__name__}). Check `forward`, and that it is running.")
    if 300 <= response.status < 400:
        return fault(f"{who} answered with a redirect (HTTP {response.status}). Put its final URL in `forward`.")
    if response.status == 401:
        return fault(f"{who} refused the key (HTTP 401). Check the `headers` in `forward`.")
    try:
        text = body.decode(response.charset or "utf-8", errors="replace")
    except LookupError:
        text = body.decode(errors="replace")
    return Answer(await asyncio.to_thread(json_or_text, text), response.status if response.status >= 400 else 200)
