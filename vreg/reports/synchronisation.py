"""Reports of misused flags, queues, mutexes, SyncAll and atomic mode."""

from collections.abc import Callable
from typing import NamedTuple

from vreg.faults import Fault, Race, SyncFault
from vreg.reports.scene import Scene, plural
from vreg.state.codes import PIPE_NAMES, Misuse, Starved, Stop
from vreg.state.core import EVENT_IDS, MUTEX_IDS

TIMEOUT = 507034  # what the host sees when a core hangs


class Account(NamedTuple):
    headline: str
    advice: str
    earlier: tuple[str, int] | None = None  # another call that is involved, and its place
    hangs: bool = False
    kind: type[Fault] = SyncFault


def _event(event: int) -> str:
    return f"{PIPE_NAMES[event >> 2]}_{PIPE_NAMES[event & 3]}"


def _skipped(scene: Scene, first: int, count: int, _: int) -> Account:
    who = f"core {first}" + (f" and {plural(count - 1, 'other')}" if count > 1 else "")
    advice = "Every core must reach every SyncAll, idle cores too."
    return Account(f"SyncAll never ends: {who} finished without reaching it", advice, hangs=True)


def _too_many(scene: Scene, blocks: int, cores: int, only_vector_cores: int) -> Account:
    if not only_vector_cores:
        return Account("SyncAll waits for cube cores that never come", "Leave isAIVOnly true.", hangs=True)
    headline = f"a wait for other cores never ends: the launch has {blocks} blocks and the chip {cores} cores"
    return Account(headline, "Launch no more blocks than there are cores.", hangs=True)


def _stuck(scene: Scene, kind: int, key: int, _: int) -> Account:
    headline, advice = {
        Stop.MEET: (
            "SyncAll never ends: other cores wait elsewhere",
            "Keep the waits in one order on all cores.",
        ),
        Stop.WAIT: (
            f"CrossCoreWaitFlag never ends: the counter of flag {key} stays at 0",
            "It rises once every core of the mode has called CrossCoreSetFlag with that id.",
        ),
        Stop.PUT: ("IBSet never ends: its slot stays full", "Each IBSet needs an IBWait before the next."),
        Stop.TAKE: (
            "IBWait never ends: its slot stays empty",
            "It needs an IBSet with the same block and event.",
        ),
    }[Stop(kind)]
    return Account(headline, advice, hangs=True)


def _starved(scene: Scene, reason: int, store: int, _: int) -> Account:
    if reason == Starved.NO_STORE:
        advice = "No core that can still run stores a value that ends it."
        return Account("a loop that polls never ends, as nothing changes what it reads", advice, hangs=True)
    if reason == Starved.DIRTY:
        headline = "a loop that polls never ends: the store stays in the scalar cache of its core"
        advice = f"Add DataCacheCleanAndInvalid after {scene.where(store)}."
    else:
        headline = "a loop that polls never ends: it reads an old value from the scalar cache"
        advice = "Call DataCacheCleanAndInvalid on that line in each trip, or use ReadGmByPassDCache."
    return Account(headline, advice, ("store", store), hangs=True)


ACCOUNTS: dict[int, Callable[[Scene, int, int, int], Account]] = {
    Misuse.WAIT_WITHOUT_SET: lambda s, event, number, _: Account(
        f"WaitFlag never ends: flag {number} of {_event(event)} is not set",
        "Each WaitFlag needs one earlier SetFlag with the same event and id.",
        hangs=True,
    ),
    Misuse.SET_TWICE: lambda s, event, number, first: Account(
        f"flag {number} of {_event(event)} is set twice with no WaitFlag between",
        "Wait for the first, or use another id. "
        "FetchEventID gives the same id each time; AllocEventID does not.",
        ("set", first),
    ),
    Misuse.SET_LEFT: lambda s, event, number, _: Account(
        f"flag {number} of {_event(event)} is still set when the kernel ends",
        "It would upset the next kernel's pairs. Add the WaitFlag, after the loop if need be.",
    ),
    Misuse.EVENT_ID: lambda s, event, number, _: Account(
        f"{_event(event)} has no event id {number}", f"Ids run from 0 to {EVENT_IDS - 1}."
    ),
    Misuse.EVENTS_EXHAUSTED: lambda s, event, *_: Account(
        f"all {EVENT_IDS} event ids of {_event(event)} are taken", "Give ids back with ReleaseEventID."
    ),
    Misuse.EVENT_NOT_HELD: lambda s, event, number, _: Account(
        f"event id {number} of {_event(event)} is released, but was not allocated",
        "Release each id from AllocEventID once, and none from FetchEventID.",
    ),
    Misuse.MUTEX_ID: lambda s, number, *_: Account(
        f"mutex id {number} is out of range or not allocated", f"Ids run from 0 to {MUTEX_IDS - 1}."
    ),
    Misuse.MUTEXES_EXHAUSTED: lambda s, *_: Account(
        f"all {MUTEX_IDS} mutex ids are taken", "Each buffer of a queue takes one. Use fewer, or a TBuf."
    ),
    Misuse.LOCKED_TWICE: lambda s, number, pipe, first: Account(
        f"mutex {number} is locked while {PIPE_NAMES[pipe]} holds it", "Unlock it first.", ("locked", first)
    ),
    Misuse.NOT_LOCKED: lambda s, number, pipe, _: Account(
        f"{PIPE_NAMES[pipe]} unlocks mutex {number}, which it does not hold",
        "Lock and unlock on the same pipe.",
    ),
    Misuse.LOCK_LEFT: lambda s, number, pipe, _: Account(
        f"{PIPE_NAMES[pipe]} still holds mutex {number} when the kernel ends", "Unlock it."
    ),
    Misuse.QUEUE_EXHAUSTED: lambda s, tag, last, count: Account(
        f"AllocTensor never ends: {s.buffer_name(tag)} is still in use",
        f"The queue has {plural(count, 'buffer')}, and none is free. Add a FreeTensor, or give it more.",
        ("last use", last),
        hangs=True,
    ),
    Misuse.QUEUE_FULL: lambda s, tag, waiting, depth: Account(
        f"EnQue of {s.buffer_name(tag)} passes the queue's depth of {depth}",
        "DeQue first, or make the queue deeper.",
        ("waiting", waiting),
    ),
    Misuse.QUEUE_EMPTY: lambda s, tag, *_: Account(
        f"DeQue finds nothing in {s.owner_name(tag)}",
        "Each DeQue needs one earlier EnQue.",
    ),
    Misuse.FOREIGN_TENSOR: lambda s, own, tag, _: Account(
        f"a tensor in {s.buffer_name(tag)} does not belong to {s.owner_name(own)}",
        "Give a tensor back to the queue that allocated it.",
    ),
    Misuse.ALREADY_FREE: lambda s, tag, freed, _: Account(
        f"{s.buffer_name(tag)} is already free",
        "After each AllocTensor, enqueue and free the tensor once.",
        ("freed", freed),
    ),
    Misuse.STILL_QUEUED: lambda s, tag, queued, _: Account(
        f"{s.buffer_name(tag)} is still in its queue",
        "DeQue it before it is enqueued again or freed.",
        ("enqueued", queued),
    ),
    Misuse.NO_BUFFERS: lambda s, *_: Account(
        "a queue has no buffers", "Call pipe.InitBuffer first, and again after TPipe.Reset."
    ),
    Misuse.INITIALISED_TWICE: lambda s, first, *_: Account(
        "InitBuffer is called twice for one queue", "Call TPipe.Reset between the two.", ("first", first)
    ),
    Misuse.ATOMIC_LEFT_ON: lambda s, *_: Account(
        "atomic mode is still on when the kernel ends",
        "The next kernel's copies to GM would accumulate. Call SetAtomicNone.",
    ),
    Misuse.SQUEEZED_TWICE: lambda s, first, *_: Account(
        "two Squeezes with STORE_REG have no StoreUnAlign between them",
        "Follow each with one StoreUnAlign(dst, src, ureg), or use NO_STORE_REG.",
        ("first", first),
    ),
    Misuse.NOT_SQUEEZED: lambda s, *_: Account(
        "a StoreUnAlign takes its count from AR, but no Squeeze has set one",
        "Put one Squeeze with store=Reg.GatherMaskMode.STORE_REG before each such store, or pass a count.",
    ),
    Misuse.CORES_STUCK: _stuck,
    Misuse.POLL_STUCK: _starved,
    Misuse.COUNTER_FULL: lambda s, number, most, _: Account(
        f"the counter of cross-core flag {number} passes {most}", "Wait for the flag before setting it again."
    ),
    Misuse.USED_CORES: lambda s, count, blocks, _: Account(
        f"SyncAll is for {count} cores of the launch's {blocks}",
        "Exactly the first usedCores cores must call it.",
        hangs=True,
    ),
    Misuse.SLOT_NOT_CLEARED: lambda s, offset, *_: Account(
        f"the slot at byte {offset} of the workspace does not start as 0",
        "Clear the workspace first.",
        hangs=True,
    ),
    Misuse.STALE_ND_CACHE: lambda s, writer, reader, _: Account(
        f"a multi-dimensional copy may read old bytes, which the one at {s.where(reader)} left in its cache",
        "Call NdDmaDci before it.",
        ("written", writer),
        kind=Race,
    ),
    Misuse.TOO_MANY_BLOCKS: _too_many,
    Misuse.SKIPPED_SYNC_ALL: _skipped,
}


def misuse(scene: Scene, rule: int, a: int, b: int, c: int, *_: int) -> Fault:
    account = ACCOUNTS[rule](scene, a, b, c)
    rows = [("", "", scene.place)]
    if account.earlier:
        rows = [(account.earlier[0], "", account.earlier[1]), ("here", "", scene.place)]
    return scene.fault(
        account.kind, account.headline, rows, account.advice, errcode=TIMEOUT if account.hangs else None
    )
