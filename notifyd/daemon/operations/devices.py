"""Operations that let devices in and shut them out."""

import secrets

from notifyd import protocol
from notifyd.clock import MINUTE, now_ms
from notifyd.daemon.operations.services import Services, handles
from notifyd.errors import Problem
from notifyd.old_names import keep_released_names
from notifyd.store import devices

keep_released_names(__name__)

CODE_LASTS = 10 * MINUTE
CODE_LETTERS = "ABCDEFGHJKMNPQRSTVWXYZ23456789"  # None of these is easily taken for another.
CODE_LENGTH = 10


@handles(protocol.Invite)
async def invite(services: Services, _: protocol.Invite) -> protocol.Invitation:
    code = "".join(secrets.choice(CODE_LETTERS) for _ in range(CODE_LENGTH))
    services.pairing_codes[code] = expires = now_ms() + CODE_LASTS
    return protocol.Invitation(code, expires)


def redeem(services: Services, code: str) -> bool:
    return now_ms() < services.pairing_codes.pop("".join(filter(str.isalnum, code.upper())), 0)


@handles(protocol.MakeToken)
async def make_token(services: Services, operation: protocol.MakeToken) -> protocol.NewToken:
    device, token = services.writer.write(devices.add, operation.name, now_ms())
    return protocol.NewToken(device, operation.name, token)


@handles(protocol.Revoke)
async def revoke(services: Services, operation: protocol.Revoke) -> protocol.Reply:
    if not services.writer.write(devices.revoke, operation.device):
        raise Problem(f"No device has the id {operation.device}. `notifyd web --devices` lists them.")
    return protocol.Reply()
