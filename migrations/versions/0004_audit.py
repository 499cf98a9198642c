"""The audit views, and a role that can read them and nothing else."""

from alembic import op

revision = "0004"
down_revision = "0003"

VIEWS = """
CREATE SCHEMA audit;

-- An event's string, with a reference to a long text resolved.
CREATE FUNCTION audit.text_of(value text) RETURNS text LANGUAGE sql STABLE SECURITY DEFINER
RETURN CASE WHEN starts_with(value, 'sha256:')
    THEN (SELECT body FROM texts WHERE hash = substr(value, 8)) ELSE value END;

CREATE VIEW audit.jobs AS
SELECT id, tenant, key_id, batch_id, parent_id, question, method, task, status, answer, text,
    citations <> '[]' AS grounded, answer_quoted, error, notes, repairs, searches, model_calls,
    prompt_tokens, cached_tokens, output_tokens, created_at, started_at, ended_at, head
FROM jobs;

CREATE VIEW audit.steps AS
SELECT job_id, seq, kind, at, seconds,
    audit.text_of(coalesce(data ->> 'finding', data ->> 'query', data ->> 'answer', data ->> 'note', data ->> 'cause',
        data #>> '{request,question}', data #>> '{model,name}')) AS summary,
    data ->> 'fault' AS fault,
    data #>> '{completion,model}' AS model,
    audit.text_of(data #>> '{completion,prompt}') AS prompt,
    audit.text_of(data #>> '{completion,output}') AS output,
    (data #> '{completion,sampling}')::jsonb AS sampling,
    (data #>> '{completion,prompt_tokens}')::integer AS prompt_tokens,
    (data #>> '{completion,output_tokens}')::integer AS output_tokens,
    data::jsonb, hash
FROM events;

-- The number of the search that an event belongs to.
CREATE FUNCTION audit.search_of(job uuid, event integer) RETURNS integer LANGUAGE sql STABLE SECURITY DEFINER
RETURN (SELECT count(*) FROM events WHERE job_id = job AND seq <= event AND kind = 'asked');

CREATE VIEW audit.searches AS
SELECT searched.job_id, audit.search_of(searched.job_id, searched.seq) AS search, searched.at,
    audit.text_of(searched.data ->> 'query') AS query, searched.data ->> 'provider' AS provider,
    (searched.data ->> 'cached')::boolean AS cached, json_array_length(searched.data -> 'hits') AS hits,
    audit.text_of(found.data ->> 'finding') AS finding, audit.text_of(found.data ->> 'inserted') AS inserted
FROM events AS searched LEFT JOIN LATERAL (
    -- The last one before the model goes on, because a fork may correct the first.
    SELECT data FROM events WHERE job_id = searched.job_id AND seq > searched.seq AND kind = 'found' AND seq < ALL(
        SELECT seq FROM events WHERE job_id = searched.job_id AND seq > searched.seq AND kind = 'reasoned'
    ) ORDER BY seq DESC LIMIT 1
) AS found ON true
WHERE searched.kind = 'searched';

CREATE VIEW audit.sources AS
SELECT job_id, audit.search_of(job_id, seq) AS search, rank::integer, at, url,
    lower(substring(url FROM '^https?://(?:[^/?#]*@)?([^/:?#]+)')) AS host,
    audit.text_of(page ->> 'title') AS title, audit.text_of(page ->> 'snippet') AS snippet,
    audit.text_of(page ->> 'text') AS text, page #>> '{failure,kind}' AS failure, (page ->> 'cached')::boolean AS cached
FROM events, json_array_elements(data -> 'pages') WITH ORDINALITY AS pages(page, rank),
    audit.text_of(page ->> 'url') AS url
WHERE kind = 'pages_read';

CREATE VIEW audit.citations AS
SELECT id AS job_id, search, url, title, quote, part, start AS start_offset, "end" AS end_offset, supports
FROM jobs, jsonb_to_recordset(citations)
    AS c(search integer, url text, title text, quote text, part text, start integer, "end" integer, supports text);

CREATE VIEW audit.tombstones AS SELECT job_id, tenant, erased_by, erased_at, events, head FROM tombstones;

CREATE VIEW audit.webhooks AS SELECT id, tenant, job_id, batch_id, phase, attempts, outcome FROM webhooks;
"""

# Roles belong to the whole server, so another database may have made this one, or we may lack the right to.
ROLE = """
DO $$ BEGIN
    CREATE ROLE search_o1_auditor NOLOGIN;
EXCEPTION WHEN duplicate_object OR unique_violation OR insufficient_privilege THEN NULL;
END $$;

DO $$ BEGIN
    GRANT USAGE ON SCHEMA audit TO search_o1_auditor;
    GRANT SELECT ON ALL TABLES IN SCHEMA audit TO search_o1_auditor;
EXCEPTION WHEN undefined_object THEN NULL;
END $$;
"""


def upgrade() -> None:
    # Through the driver, since SQLAlchemy would read `:` as a parameter.
    op.get_bind().connection.cursor().execute(VIEWS + ROLE)
