-- KEDA may count steps and jobs, and can read no question, trace or key. Safe to run again.
\set ON_ERROR_STOP on
\getenv password SCALER_PASSWORD
SELECT 'CREATE ROLE search_o1_scaler' WHERE to_regrole('search_o1_scaler') IS NULL \gexec
ALTER ROLE search_o1_scaler LOGIN CONNECTION LIMIT 20 PASSWORD :'password';
GRANT SELECT (stage, phase) ON steps TO search_o1_scaler;
GRANT SELECT (status, batch_id) ON jobs TO search_o1_scaler;
