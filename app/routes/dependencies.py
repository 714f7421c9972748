"""What routes ask for. All are `async`, which spares each a trip to a thread."""

from typing import Annotated

from fastapi import Depends, Request

from app.routes.work_queue import WorkQueue
from app.runtime.context import Context
from app.usecases.callers import Caller


async def _context(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


async def _queue(request: Request) -> WorkQueue:
    queue: WorkQueue = request.state.queue
    return queue


ContextDep = Annotated[Context, Depends(_context)]
CallerDep = Annotated[Caller, Depends(_caller)]
QueueDep = Annotated[WorkQueue, Depends(_queue)]
