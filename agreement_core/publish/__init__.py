"""Makes the readers' copy of what the ledger holds. Running it twice does no harm."""

from agreement_core.config import Project
from agreement_core.present.report import write_report
from agreement_core.publish.database import publish_database
from agreement_core.publish.parquet import publish_parquet
from agreement_core.store.ledger import Ledger
from agreement_core.support.paths import REPORT

__all__ = ["publish_everything"]


def publish_everything(ledger: Ledger, project: Project) -> None:
    with ledger.checkpointing():
        publish_database(ledger, project.store)
        write_report(project.store, project.store / REPORT)
    if project.config.publish.parquet:
        publish_parquet(ledger, project)
