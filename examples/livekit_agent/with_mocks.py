"""The order desk, with its tool answered by the scenario's mocks. Run it with `python with_mocks.py start`."""

import json

from agent import OrderAgent, answer, server
from livekit import rtc
from livekit.agents import JobContext, ToolError, cli, function_tool, get_job_context


class MockedOrderAgent(OrderAgent):
    @function_tool
    async def lookup_order(self, id: str) -> str:
        """Look up the status of an order.

        Args:
            id: The order number, as digits only.
        """
        try:
            reply = await get_job_context().room.local_participant.perform_rpc(
                destination_identity="voiceplay-caller", method="lookup_order", payload=json.dumps({"id": id})
            )
        except rtc.RpcError as error:
            raise ToolError(error.message) from error
        return json.loads(reply)["summary"]


async def answer_with_mocks(ctx: JobContext) -> None:
    await answer(ctx, MockedOrderAgent)


if __name__ == "__main__":
    server.rtc_session(answer_with_mocks)
    cli.run_app(server)
