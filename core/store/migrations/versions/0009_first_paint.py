"""Each trial notes when its picture was first painted, which is when viewing time starts."""

from alembic import op

from attention_mnist.core.store.columns import real

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("trials", real("painted_at_s", optional=True))
