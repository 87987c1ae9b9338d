"""The bundled refund-support agent."""
