import stat

import psycopg
import pytest
from redis import AuthenticationError, Redis

from search_o1.local import servers


def test_data_in_a_closed_folder_survives_a_new_server(tmp_path):
    tmp_path.chmod(0o700)
    with servers.postgres(tmp_path, fsync="off") as server, psycopg.connect(server.url) as connection:
        connection.execute("CREATE TABLE kept AS SELECT lower('É') AS letter")
    with servers.postgres(tmp_path, fsync="off") as server, psycopg.connect(server.url) as connection:
        assert connection.execute("TABLE kept").fetchall() == [("é",)]
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o700


def test_postgres_needs_its_password_and_listens_on_loopback(database_url):
    with psycopg.connect(database_url) as connection:
        assert connection.execute("SHOW listen_addresses").fetchone() == ("127.0.0.1",)
    with pytest.raises(psycopg.OperationalError, match="password"):
        psycopg.connect(database_url, password="wrong")


def test_redis_needs_its_password_and_listens_on_loopback(redis_url):
    assert Redis.from_url(redis_url, decode_responses=True).config_get("bind") == {"bind": "127.0.0.1"}
    with pytest.raises(AuthenticationError):
        Redis.from_url("redis://" + redis_url.partition("@")[2]).ping()


def test_servers_restart_at_the_same_url(postgres, redis_server):
    for server in postgres, redis_server:
        server.stop()
        assert not server.ready()
        server.start()
        assert server.ready()
