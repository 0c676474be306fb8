"""Operations that let devices in and shut them out."""

import secrets

from notifyd.clock import MINUTE, now_ms
from notifyd.daemon.services import Id, Name, Operation, Reply, Services
from notifyd.errors import Problem
from notifyd.store import devices

CODE_LASTS = 10 * MINUTE
CODE_LETTERS = "ABCDEFGHJKMNPQRSTVWXYZ23456789"  # none that is taken for another
CODE_LENGTH = 10


class Reload(Operation):
    async def perform(self, services: Services) -> Reply:
        await services.reconfigure()
        return {"web": services.web_url, "problems": services.problems}


class Invite(Operation):
    async def perform(self, services: Services) -> Reply:
        code = "".join(secrets.choice(CODE_LETTERS) for _ in range(CODE_LENGTH))
        services.pairing_codes[code] = expires = now_ms() + CODE_LASTS
        return {"code": code, "expires_at": expires}


def redeem(services: Services, code: str) -> bool:
    return now_ms() < services.pairing_codes.pop("".join(filter(str.isalnum, code.upper())), 0)


class Token(Operation):
    name: Name

    async def perform(self, services: Services) -> Reply:
        with services.ledger.transaction():
            device, token = devices.add(services.ledger.db, self.name, now_ms())
        return {"id": device, "name": self.name, "token": token}


class Revoke(Operation):
    device: Id

    async def perform(self, services: Services) -> Reply:
        with services.ledger.transaction():
            if not devices.revoke(services.ledger.db, self.device):
                raise Problem(f"No device has the id {self.device}. `notifyd web --devices` lists them.")
        return {}
