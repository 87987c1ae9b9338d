# The judges, and the caller's LLM, voice and ear, go through OPENAI_BASE_URL (OpenAI by default), with OPENAI_API_KEY.
# The record is still transcribed by local Whisper.
llm: {provider: openai, model: gpt-4.1-mini}
tts: {provider: openai, model: gpt-4o-mini-tts, voice: alloy}
stt: {provider: openai, model: gpt-4o-mini-transcribe}
vad: silero
judge: {provider: openai, model: gpt-4.1-mini}
