import pytest
from sqlalchemy.orm import Session

from kembench.store.engine import migrate
from support.database import connected, new_database


@pytest.fixture(scope="module")
def engine(stack):
    with connected(new_database(stack)) as engine:
        migrate(engine)
        yield engine


@pytest.fixture
def db(engine):
    with Session(engine) as session:  # it never commits
        yield session
