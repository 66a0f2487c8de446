from fabinspect.cli import shell


def run(config: shell.Config) -> None:
    """Run the agent until SIGTERM or Ctrl-C."""
    import asyncio
    from contextlib import closing

    from fabinspect.cli.running import run_until_signalled
    from fabinspect.console.server import serving
    from fabinspect.service import logs
    from fabinspect.service.agent import Agent
    from fabinspect.service.config import Config

    settings = Config.read(config)
    logs.configure(settings.log)

    async def serve(stop: asyncio.Event) -> None:
        with closing(Agent(settings)) as agent:
            async with serving(agent):
                await agent.run(stop)

    run_until_signalled(serve)
