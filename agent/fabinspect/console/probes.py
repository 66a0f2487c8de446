"""What Prometheus and supervisors ask for."""

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from fabinspect.service.agent import Agent


def routes(agent: Agent) -> list[Route]:
    def metrics(request: Request) -> Response:
        return Response(generate_latest(agent.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    async def healthz(request: Request) -> Response:
        return PlainTextResponse("ok\n")

    async def readyz(request: Request) -> Response:
        obstacles = agent.obstacles()
        return PlainTextResponse("\n".join(obstacles or ["ready"]) + "\n", 503 if obstacles else 200)

    return [Route("/metrics", metrics), Route("/healthz", healthz), Route("/readyz", readyz)]
