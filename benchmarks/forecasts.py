"""The LSTM's error a minute ahead, beside two plain forecasts, on the test split."""

from scaleenv_agents.baselines.lstm.examples import collect_second_days, errors_of
from scaleenv_agents.baselines.lstm.training import cached_lstm

from .common import arguments, print_header, print_row
from .loads import APPLICATIONS, TRACES, scenario_of

EPISODES = 32


def main() -> None:
    given = arguments(__doc__, ("diurnal", "bursty", "flash-crowd", *APPLICATIONS, *TRACES))
    print_header("Load", "LSTM", "Last value", "Same time yesterday")
    for case in given.cases:
        scenario = scenario_of(case)
        network = cached_lstm(scenario).network
        examples = collect_second_days(scenario, "test", 0, EPISODES, network.window)
        errors = errors_of(network, examples).model_dump().values()
        print_row(case, *("too short" if error is None else f"{error:.1f}%" for error in errors))


if __name__ == "__main__":
    main()
