# The caller thinks, speaks and listens through OPENAI_BASE_URL (OpenAI by default), with OPENAI_API_KEY.
# The record is still transcribed by local Whisper.
llm: {provider: openai, model: gpt-4.1-mini}
tts: {provider: openai, model: gpt-4o-mini-tts, voice: alloy}
stt: {provider: openai, model: gpt-4o-mini-transcribe}
vad: silero
